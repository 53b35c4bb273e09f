#include <errno.h>
#include <malloc.h>
#include <stdio.h>

#include "userspace/cli/cli.h"

#define HEAP_STEP_BYTES (1 << 20)

#define AS_ADDRESS(name) &command_##name,
static const Command *const commands[] = {COMMANDS(AS_ADDRESS)};

static void show_overview(FILE *to)
{
    fputs("Usage: sidelight COMMAND [OPTION...]\n\n"
          "Joins what an AI agent says it will do with what the kernel sees it do.\n\n",
          to);
    for (gsize i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(to, "  %-9s %.*s\n", commands[i]->name, (int)strcspn(commands[i]->summary, "\n"),
                commands[i]->summary);
    fputs("\n`sidelight COMMAND --help` tells more.\n\nExample:\n  sidelight scan\n  sudo "
          "sidelight run -- claude\n",
          to);
}

static bool parse(const Command *command, int argc, char **argv, Call *call, GError **error)
{
    const GOptionEntry shared[][2] = {
        {TEXT_OPTION("store", &call->store, "FILE", "Use this store, not " SYSTEM_STORE)},
        {TEXT_OPTION("policy", &call->policy, "FILE", "Use this policy, not " SYSTEM_POLICY)},
        {FLAG_OPTION("json", &call->json, "Print JSON")},
    };
    g_autofree char *name = g_strconcat("sidelight ", command->name, NULL);
    g_autofree char *example = g_strconcat("Example:\n  ", command->example, NULL);
    g_autoptr(GOptionContext) parser = g_option_context_new(command->operands);
    g_set_prgname(name);
    g_option_context_set_summary(parser, command->summary);
    g_option_context_set_description(parser, example);
    /* For a command that runs another, options after the first operand belong to that other one. */
    g_option_context_set_strict_posix(parser, strstr(command->operands, "-- ") != NULL);
    if (command->options)
        g_option_context_add_main_entries(parser, command->options, NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(shared); i++) {
        GOptionEntry entries[] = {shared[i][0], shared[i][1]};
        /* Scripts may pass the same --store and --policy to every command. */
        entries[0].flags = command->takes & (1U << i) ? 0 : G_OPTION_FLAG_HIDDEN;
        if (command->takes & (1U << i) || (1U << i) != TAKES_JSON)
            g_option_context_add_main_entries(parser, entries, NULL);
    }
    if (!g_option_context_parse(parser, &argc, &argv, error))
        return false;
    bool dashes = argc > 1 && streq(argv[1], "--");
    call->words = argv + 1 + dashes;
    call->count = argc - 1 - dashes;
    call->words[call->count] = NULL;
    if (call->count < command->least)
        return fail(error, "expected %s", command->operands);
    return command->most < 0 || call->count <= command->most ||
           fail(error, "\"%s\" is one word too many", call->words[command->most]);
}

static int run_command(const Command *command, int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    Call call = {0};
    int status = EXIT_BAD_INPUT;
    if (!parse(command, argc, argv, &call, &error))
        log_message("%s; see `sidelight %s --help`", error->message, command->name);
    else if (status = call_run(&call, command, &error), error)
        log_message("%s", error->message);
    g_free(call.store);
    g_free(call.policy);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        log_message("can't write the output: %s", g_strerror(errno));
        return EXIT_BAD_INPUT;
    }
    return error ? EXIT_BAD_INPUT : status;
}

int main(int argc, char **argv)
{
    /* Parsing JSON frees many small blocks, which glibc's fast bins would merge again and again. */
    mallopt(M_MXFAST, 0);
    /* The heap grows in steps, and a block larger than one goes back to the kernel once freed. */
    mallopt(M_TOP_PAD, HEAP_STEP_BYTES);
    mallopt(M_MMAP_THRESHOLD, HEAP_STEP_BYTES);

    const char *name = argc > 1 ? argv[1] : NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(commands); i++)
        if (streq(name, commands[i]->name))
            return run_command(commands[i], argc - 1, argv + 1);
    if (is_one_of(name, "--version version")) {
        puts("sidelight " SIDELIGHT_VERSION);
        return EXIT_DONE;
    }
    bool asked = is_one_of(name, "--help -h help");
    if (name && !asked)
        log_message("there is no command \"%s\"; `sidelight --help` lists them", name);
    else
        show_overview(asked ? stdout : stderr);
    return asked ? EXIT_DONE : EXIT_BAD_INPUT;
}
