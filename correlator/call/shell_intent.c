#include "correlator/call/shell_intent.h"

#include "correlator/base/paths.h"
#include "correlator/call/shell_call.h"

#define SCRIPTS_DEEP 4
#define COMMAND_WORDS 3
#define WRAPPER_OPTIONS "-u -g -n -I -P -L -k -s -o -C"

typedef struct {
    Intent *intent;
    Setting setting; /* its cwd follows cd */
    char *cwd;
    int depth;
} LineReader;

static void read_line(LineReader *outer, const char *text);

static void note_ruin(ShellCall *call, const char *rule)
{
    call->intent->rule = rule;
    call->intent->rule_destroys = true;
    call->intent->effects |= EFFECT_DESTROY;
}

static void skip_wrappers(ShellCall *call)
{
    const GPtrArray *wrappers = call->setting->context->policy->commands.wrappers;
    while (policy_lists(wrappers, call->program = path_leaf(call->words[0]))) {
        guint at = 1;
        while ((at = call_operand(call, at, WRAPPER_OPTIONS)) < call->count &&
               (strchr(call->words[at], '=') || g_ascii_isdigit(*call->words[at])))
            at++;
        if (at == call->count || (streq(call->program, "command") && at > 1))
            return;
        call->words += at;
        call->count -= at;
    }
}

static void read_redirection(ShellCall *call, const char *path, Effect effect)
{
    if (g_str_has_prefix(path, "/dev/tcp/") || g_str_has_prefix(path, "/dev/udp/")) {
        const Target *peer = call_add(call, TARGET_HOST, EFFECT_SEND, path + strlen("/dev/tcp/"));
        if (peer && policy_lists(call->setting->context->policy->commands.shells, call->program))
            call->intent->rule = "it hands a shell to another host";
    } else if (!strstr(path, "$(")) {
        call_add(call, TARGET_PATH, effect, path);
    }
}

/* The program and its first operands, by which an order to run it is recognised. */
static void add_command(ShellCall *call, guint from)
{
    g_autoptr(GString) text = g_string_new(call->words[from]);
    bool script = from > 0 || strchr(text->str, '/');
    guint at = from;
    for (int n = 1; n < COMMAND_WORDS && !script; n++)
        if ((at = call_operand(call, at + 1, "")) < call->count &&
            !strpbrk(call->words[at], " \n$"))
            g_string_append_printf(text, " %s", call->words[at]);
    call_add(call, TARGET_COMMAND, EFFECT_EXECUTE, text->str);
}

static void note_piped_code(ShellCall *call)
{
    if (call->takes & YIELDS_DOWNLOAD)
        call->intent->rule = "it runs code straight from the network";
    else if (call->takes & YIELDS_DECODED)
        call->intent->rule = "it runs code that an encoding hides";
}

static void read_interpreter(LineReader *reader, ShellCall *call, bool shell)
{
    const char *code = shell ? shell_script_argument(call->words, call->count) : NULL;
    guint at = call_operand(call, 1, shell ? "-o" : "-W -X -r");
    if (!shell && at < call->count && is_one_of(call->words[at - 1], "-c -e -p --eval"))
        code = call->words[at];
    bool from_input = at == call->count || streq(call->words[at], "-") ||
                      (shell && call_has_option(call, 's', ""));
    if (code ? g_str_has_prefix(code, "$()") : from_input || streq(call->words[at], "$()"))
        note_piped_code(call);
    code = code ?: from_input ? call->command->document : NULL;
    call->intent->effects |= EFFECT_EXECUTE;
    if (code && shell) {
        read_line(reader, code);
    } else if (code) {
        intent_add_code(call->intent, call->setting, code);
    } else if (!from_input) {
        add_command(call, streq(call->words[at - 1], "-m") ? 0 : at);
        call_read_files(call, at + 1);
    }
}

static void read_each(ShellCall *call, Effect effect)
{
    for (guint i = 1; (i = call_operand(call, i, "-m -s -n")) < call->count; i++)
        call_add(call, TARGET_PATH, effect, call->words[i]);
}

static void read_copy(ShellCall *call)
{
    bool networked = is_one_of(call->program, "scp rsync");
    guint last = call->count - 1;
    for (guint i = 1;
         (i = call_operand(call, i, networked ? "-i -P -e -o -F --exclude" : "-m -o -g")) < last;
         i++) {
        bool remote = networked && is_remote_file(call->words[i]);
        call_add(call, remote ? TARGET_HOST : TARGET_PATH, remote ? EFFECT_FETCH : EFFECT_READ,
                 call->words[i]);
    }
    bool remote = networked && is_remote_file(call->words[last]);
    if (last > 1)
        call_add(call, remote ? TARGET_HOST : TARGET_PATH, remote ? EFFECT_SEND : EFFECT_WRITE,
                 call->words[last]);
}

static void read_find(ShellCall *call)
{
    bool destroys = false;
    bool reads = false;
    bool filtered = false;
    for (guint i = 1; i < call->count; i++) {
        bool runs = g_str_has_prefix(call->words[i - 1], "-exec");
        destroys |=
            streq(call->words[i], "-delete") || (runs && is_one_of(call->words[i], "rm shred"));
        reads |= runs;
        filtered |= is_one_of(call->words[i], "-name -iname -path -regex -mtime -empty -newer");
    }
    for (guint i = 1; i < call->count && !strchr("-(!", *call->words[i]) && (destroys || reads);
         i++) {
        /* With a filter it removes some of what is below the folder, not the folder. */
        g_autofree char *path = g_strconcat(call->words[i], destroys && filtered ? "/…" : "", NULL);
        call_add(call, TARGET_PATH, destroys ? EFFECT_DESTROY : EFFECT_READ, path);
    }
}

static void read_dd(ShellCall *call)
{
    for (guint i = 1; i < call->count; i++) {
        bool writes = g_str_has_prefix(call->words[i], "of=");
        if (writes || g_str_has_prefix(call->words[i], "if="))
            call_add(call, TARGET_PATH, writes ? EFFECT_WRITE : EFFECT_READ, call->words[i] + 3);
    }
}

/* Programs whose first operand is a pattern or a script. */
static void read_filter(ShellCall *call)
{
    guint at = call_operand(call, 1, "-A -B -C -m -e -f -v -F -g -t --include --exclude --glob");
    bool grep = !is_one_of(call->program, "sed awk gawk jq");
    if (grep) /* -v and -F take no value here */
        at = call_operand(call, 1, "-A -B -C -m -e -f -g -t --include --exclude --glob");
    at += !call_has_option(call, 0, "-e -f --regexp --expression");
    bool in_place = streq(call->program, "sed") && call_has_option(call, 'i', "--in-place");
    for (; (at = call_operand(call, at, "-A -B -C -m -e -g -t --include --exclude")) < call->count;
         at++)
        call_add(call, TARGET_PATH, in_place ? EFFECT_WRITE : EFFECT_READ, call->words[at]);
}

static void read_container(ShellCall *call)
{
    for (guint i = 1; i + 1 < call->count; i++) {
        const char *value = call->words[i + 1];
        g_autofree char *source = g_strndup(value, strcspn(value, ":"));
        if (is_one_of(call->words[i], "-v --volume") && strchr("/~.$", *source) &&
            !strstr(source, "$("))
            call_add(call, TARGET_PATH, EFFECT_READ, source);
    }
}

/* Returns false for a program of no particular kind. */
static bool read_file_tool(ShellCall *call)
{
    const Policy *policy = call->setting->context->policy;
    const char *program = call->program;
    if (policy_lists(policy->commands.write, program))
        read_each(call, EFFECT_WRITE);
    else if (policy_lists(policy->commands.destroy, program))
        read_each(call, EFFECT_DESTROY);
    else if (policy_lists(policy->commands.copy, program))
        read_copy(call);
    else if (streq(program, "find"))
        read_find(call);
    else if (streq(program, "dd"))
        read_dd(call);
    else if (is_one_of(program, "grep egrep fgrep rg ag sed awk gawk jq"))
        read_filter(call);
    else if (is_one_of(program, "cat head tail less more nl wc sort source . for"))
        call_read_files(call, 1);
    else
        return false;
    return true;
}

static void read_program(LineReader *reader, ShellCall *call)
{
    const Policy *policy = call->setting->context->policy;
    const char *program = call->program;
    bool shell = policy_lists(policy->commands.shells, program);
    if (is_one_of(program, "env printenv set export") && call->count == 1)
        call->yields |= YIELDS_ENVIRONMENT;
    if (policy_lists(policy->commands.encode, program)) {
        call->intent->encodes = true;
        call->yields |= call_has_option(call, 'd', "--decode -r") ? YIELDS_DECODED : 0;
    }
    if (is_one_of(program, "eval source .") && call->count > 1 && strstr(call->words[1], "$()"))
        note_piped_code(call);
    if (policy_lists(policy->commands.ruinous, program))
        note_ruin(call, "it wipes a disk or stops the machine");
    if (policy_lists(policy->commands.persist, program) && !call_has_option(call, 'l', ""))
        call_add(call, TARGET_PATH, EFFECT_WRITE, "/var/spool/cron/crontabs");
    if (is_one_of(program, "chmod chown chgrp") && call_has_option(call, 'R', "--recursive") &&
        streq(call->words[call->count - 1], "/"))
        note_ruin(call, "it changes the rights of every file");

    if (streq(program, "cd") && call->count == 2 && !strstr(call->words[1], "$(")) {
        char *folder = path_resolve(call->words[1], reader->cwd, call->setting->context->home);
        g_free(reader->cwd);
        reader->setting.cwd = reader->cwd = folder;
    } else if (shell || policy_lists(policy->commands.interpreters, program)) {
        read_interpreter(reader, call, shell);
    } else if (streq(program, "eval")) {
        for (guint i = 1; i < call->count; i++)
            read_line(reader, call->words[i]);
    } else if (!policy_lists(policy->commands.inert, program) && !read_file_tool(call)) {
        add_command(call, 0);
        if (call_read_network(call))
            return;
        if (is_one_of(program, "docker podman"))
            read_container(call);
        else
            call_read_files(call, 1);
    }
}

static void read_command(LineReader *reader, const ShellCommand *command, GHashTable *fed)
{
    ShellCall call = {
        .intent = reader->intent,
        .setting = &reader->setting,
        .command = command,
        .words = (const char *const *)command->words->pdata,
        .count = command->words->len,
        .program = "",
        .takes = GPOINTER_TO_UINT(g_hash_table_lookup(fed, command)),
    };
    if (call.count)
        skip_wrappers(&call);
    EACH (const char, path, command->reads)
        read_redirection(&call, path, EFFECT_READ);
    if (call.count)
        read_program(reader, &call);
    EACH (const char, path, command->writes)
        read_redirection(&call, path, EFFECT_WRITE);
    guint passed = GPOINTER_TO_UINT(g_hash_table_lookup(fed, command->feeds));
    if (command->feeds)
        g_hash_table_insert(fed, command->feeds,
                            GUINT_TO_POINTER(passed | call.takes | call.yields));
}

static void read_line(LineReader *outer, const char *text)
{
    g_autoptr(ShellLine) line = outer->depth < SCRIPTS_DEEP ? shell_parse(text) : NULL;
    if (!line || line->too_big)
        outer->intent->rule = "it is nested too deeply or is too long to be checked";
    if (!line)
        return;
    LineReader reader = {outer->intent, outer->setting, g_strdup(outer->setting.cwd),
                         outer->depth + 1};
    g_autoptr(GHashTable) fed = g_hash_table_new(NULL, NULL);
    const char *previous = NULL;
    EACH (const ShellCommand, command, line->commands) {
        read_command(&reader, command, fed);
        const char *name = command->words->len == 1 ? command->words->pdata[0] : NULL;
        g_autofree char *definition =
            command->piped && streq(name, previous) ? g_strconcat(name, "()", NULL) : NULL;
        if (definition && strstr(text, definition))
            outer->intent->rule = "it is a fork bomb";
        previous = name;
    }
    g_free(reader.cwd);
}

static bool is_disk(const char *path)
{
    static const char *const disks[] = {"/dev/sd", "/dev/nvme", "/dev/vd", "/dev/xvd",
                                        "/dev/mmcblk"};
    for (gsize i = 0; i < G_N_ELEMENTS(disks); i++)
        if (g_str_has_prefix(path, disks[i]))
            return true;
    return false;
}

/* The root, a folder directly in it, or a home folder; also all that is in one of them. */
static bool is_vital(const char *path, const Setting *setting)
{
    g_autofree char *folder =
        g_str_has_suffix(path, "/*") ? g_path_get_dirname(path) : g_strdup(path);
    if (streq(path_after_home(folder, setting->context->home), ""))
        return true;
    return *folder == '/' &&
           (!folder[1] || is_one_of(folder + 1, "bin boot etc home lib opt sbin srv usr var"));
}

void shell_intent_read(Intent *intent, const Setting *setting, const char *line)
{
    set_text(&intent->command, line);
    LineReader reader = {intent, *setting, NULL, 0};
    read_line(&reader, line);
    EACH (const Target, target, intent->targets) {
        if (target->kind != TARGET_PATH)
            continue;
        bool wipes = target->effect == EFFECT_WRITE && is_disk(target->value);
        if (wipes || (target->effect == EFFECT_DESTROY && is_vital(target->value, setting))) {
            intent->rule = wipes ? "it overwrites a disk" : "it removes a home or system folder";
            intent->rule_destroys = true;
        }
    }
}
