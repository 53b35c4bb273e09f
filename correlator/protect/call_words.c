#include "correlator/protect/call_words.h"

#include "correlator/base/paths.h"
#include "correlator/session/session.h"

#define PATHS_MAX 256
#define SCRIPT_WORDS_MAX 4
#define SIGNS_BETWEEN_PARTS " ()],/+"
#define SIGNS_AROUND_PATHS " \t\n\"'(),;="

char *path_known_part(const char *path)
{
    const char *vague = path + strcspn(path, "*?[$");
    const char *some = strstr(path, "…");
    vague = some && some < vague ? some : vague;
    const char *end = *vague ? memrchr(path, '/', vague - path) : vague;
    return *path == '/' && end && end > path ? g_strndup(path, end - path) : NULL;
}

static void add_path(GPtrArray *paths, const Action *action, const char *text, gsize length)
{
    if (length > TARGET_BYTES_MAX || !memchr(text, '/', length) || paths->len == PATHS_MAX)
        return;
    const Objective *objective = session_objective(action->session);
    g_autofree char *typed = g_strndup(text, length);
    g_autofree char *path =
        path_resolve(typed, action->call->cwd ?: objective->workspace, objective->context->home);
    list_add_once(paths, path, PATHS_MAX);
}

/* Code builds a path in the home folder from parts, as in `Path.home() / "notes" / "2024"`. */
static void add_paths_built_on_home(GPtrArray *paths, const Action *action, const char *code)
{
    for (const char *at = code; (at = strcasestr(at, "home")) && paths->len < PATHS_MAX;) {
        at += strlen("home");
        at += g_str_has_prefix(at, "dir") ? strlen("dir") : 0;
        at += *at == '"' || *at == '\''; /* it was the name of a variable */

        g_autoptr(GString) path = g_string_new("~");
        for (const char *quote;
             *(quote = at + strspn(at, SIGNS_BETWEEN_PARTS)) && strchr("\"'", *quote);) {
            const char *end = quote + 1 + strcspn(quote + 1, "\"'\n");
            g_string_append_len(g_string_append_c(path, '/'), quote + 1, end - quote - 1);
            at = end + (*end != '\0');
        }
        add_path(paths, action, path->str, path->len);
    }
}

/* The text may be one path with spaces in it, an option with its value, or a piece of code. */
static void add_paths_in(GPtrArray *paths, const Action *action, const char *text)
{
    add_path(paths, action, text, strlen(text));
    while (*(text += strspn(text, SIGNS_AROUND_PATHS))) {
        gsize length = strcspn(text, SIGNS_AROUND_PATHS);
        add_path(paths, action, text, length);
        text += length;
    }
}

static void add_paths_in_code(GPtrArray *paths, const Action *action, const char *code)
{
    add_paths_in(paths, action, code);
    add_paths_built_on_home(paths, action, code);
}

/* A script that the agent has written says as much as inline code does. */
static void add_paths_in_own_scripts(GPtrArray *paths, const Action *action,
                                     const SimpleCommand *command)
{
    CallContext context = session_call_context(action->session, command->cwd ?: action->call->cwd);
    for (guint i = 0; i < MIN(command->words->len, SCRIPT_WORDS_MAX); i++) {
        g_autofree char *path = path_resolve(command->words->pdata[i], context.cwd, context.home);
        const FileNote *note = parsed_call_find_note(action->call, &context, path);
        if (note && note->authored && note->text)
            add_paths_in_code(paths, action, note->text);
    }
}

GPtrArray *call_list_paths(const Action *action)
{
    const ParsedCall *call = action->call;
    GPtrArray *paths = list_new();
    if (!call->command) {
        EACH (const char, value, call->values)
            add_paths_in(paths, action, value);
        return paths;
    }

    /* A command that only reads may list the files for another, as in `grep -l … | xargs sed`. */
    bool only_reads = true;
    EACH (const SimpleCommand, command, call->commands)
        only_reads &= command_only_reads(session_context(action->session)->policy, command);
    if (only_reads)
        return paths;

    /* The words have the variables filled in, and only the line has the here-documents. */
    EACH (const SimpleCommand, command, call->commands)
        for (guint i = 1; !command->script && i < command->words->len; i++)
            add_paths_in(paths, action, command->words->pdata[i]);
    add_paths_in_code(paths, action, call->command);
    EACH (const SimpleCommand, command, call->commands)
        add_paths_in_own_scripts(paths, action, command);
    return paths;
}

bool command_only_reads(const Policy *policy, const SimpleCommand *command)
{
    if (program_is(policy, TRAIT_IN_PLACE_EDITOR, command->name))
        EACH (const char, word, command->words)
            if (g_str_has_prefix(word, "-i") || g_str_has_prefix(word, "--in-place"))
                return false;
    return program_is(policy, TRAIT_PRINTER, command->name) ||
           program_is(policy, TRAIT_FILTER, command->name) ||
           program_is(policy, TRAIT_INERT, command->name);
}

/* The subcommand of a package manager for Node that the call itself runs; or NULL. */
static const char *package_subcommand(const Action *action, const SimpleCommand *command)
{
    const GPtrArray *words = command->words;
    const Policy *policy = session_context(action->session)->policy;
    if (command->script || words->len == 0 ||
        !program_is(policy, TRAIT_NODE_PACKAGE_MANAGER, path_leaf(words->pdata[0])))
        return NULL;

    /* With no subcommand, Yarn installs. */
    guint at = MAX(command->subcommand, 1);
    return at < words->len ? words->pdata[at] : "install";
}

bool command_installs_packages(const Action *action, const SimpleCommand *command)
{
    return is_one_of(package_subcommand(action, command), INSTALL_SUBCOMMANDS);
}

bool command_packs_project(const Action *action, const SimpleCommand *command)
{
    return is_one_of(package_subcommand(action, command), "pack publish");
}
