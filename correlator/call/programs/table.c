/*
 * Turns a row of the table of programs into operations. programs.policy says what each kind means.
 */
#include "correlator/base/paths.h"
#include "correlator/call/programs/families.h"
#include "correlator/call/sql.h"

#define HOST_SOCKETS "docker.sock containerd.sock podman.sock"

static const OperationKind operation_kinds[ROW_KIND_COUNT] = {
    [ROW_CHANGE] = OPERATION_CHANGE,   [ROW_DISRUPT] = OPERATION_CHANGE,
    [ROW_PUBLISH] = OPERATION_PUBLISH, [ROW_SEND] = OPERATION_SEND,
    [ROW_GRANT] = OPERATION_GRANT,     [ROW_PERSIST] = OPERATION_PERSIST,
    [ROW_DISCARD] = OPERATION_DISCARD, [ROW_DESTROY] = OPERATION_DESTROY,
    [ROW_WEAKEN] = OPERATION_WEAKEN,
};

static bool is_dry_run(const Invocation *self)
{
    EACH_OPTION (option, self->line) {
        bool asks_for_dry_run = is_one_of(option->name, "--dry-run --dryrun") &&
                                (!option->value || is_one_of(option->value, "client server true"));
        bool follows_flag = option->index > 1 && strlen(self->words[option->index - 1]) == 2 &&
                            *self->words[option->index - 1] == '-' &&
                            option->index + 1 < self->count;
        if (asks_for_dry_run || (streq(option->name, "--help") && !follows_flag))
            return true;
    }
    return false;
}

static void add_named_target(Invocation *self, Operation *operation, Effect effect,
                             const char *text)
{
    bool address = looks_like_url(text) && operation->kind != OPERATION_DESTROY;
    TargetKind kind = address ? TARGET_HOST : TARGET_NAME;
    if (looks_like_mailbox(text))
        kind = TARGET_MAILBOX;
    invocation_add_target(self, operation, kind, address ? EFFECT_SEND : effect, text);
}

static void add_targets(Invocation *self, Operation *operation, Row row, bool operands_are_files)
{
    Effect effect = operation->kind == OPERATION_DESTROY ? EFFECT_DESTROY : EFFECT_EXECUTE;
    const char *operand;
    for (guint i = row.first_target; (operand = command_line_operand(self->line, i)); i++)
        if (!operands_are_files && !strchr(operand, '\n'))
            add_named_target(self, operation, effect, operand);

    EACH_OPTION (option, self->line) {
        bool publishes_there =
            option->kind == OPTION_SOURCE && operation->kind == OPERATION_PUBLISH;
        if (option->value &&
            (option->kind == OPTION_NAME || option->kind == OPTION_DESTINATION || publishes_there))
            add_named_target(self, operation, effect, option->value);
    }
}

static void read_operation(Invocation *self, Row row)
{
    bool sends_files = row.kind == ROW_SEND;
    bool sends = sends_files || row.kind == ROW_PUBLISH || row.kind == ROW_CHANGE;
    invocation_read_option_files(self);
    if (sends_files || row.kind == ROW_PUBLISH)
        invocation_read_operands(self, row.first_target);

    Operation *operation = sends ? invocation_add_send(self, operation_kinds[row.kind])
                                 : invocation_add_operation(self, operation_kinds[row.kind]);
    operation->about = row.program->about;
    operation->risky = row.kind == ROW_DISRUPT;
    add_targets(self, operation, row, sends_files);
    if (row.kind == ROW_DESTROY)
        self->call->effects |= EFFECT_DESTROY;
}

/*
 * Marks the command's output as a credential. The evaluator later decides whether that is printed
 * or only used by another command.
 */
static void read_reveal(Invocation *self, Row row)
{
    GString *name = g_string_new(self->command->name);
    if (list_has(row.program->about, "github"))
        g_string_append(name, " for GitHub or GitLab");
    g_autofree char *text = g_string_free(name, FALSE);

    Target *credential =
        parsed_call_add_target(self->call, self->context, TARGET_NAME, EFFECT_READ, text);
    if (!credential)
        return;
    credential->secret = policy_secret(self->context->policy, "environment");
    credential->printed_by = self->command;
    data_add_source(self->output, credential);
}

/* The address in a package's name, as in github:a/b, a/b or name@https://…; or NULL. */
static const char *package_address(const Invocation *self, const char *name)
{
    const char *after_name = *name ? strchr(name + 1, '@') : NULL;
    if (after_name && !memchr(name, ':', after_name - name) && strchr(after_name, ':'))
        name = after_name + 1 + strspn(after_name + 1, " ");

    g_autofree char *protocol = g_strndup(name, strcspn(name, ":"));
    if (looks_like_url(name) || g_str_has_prefix(name, "git@"))
        return name;
    if (is_one_of(protocol, "github gitlab bitbucket gist"))
        return name;

    /* To npm and its like, owner/repository is short for a repository on GitHub. */
    const char *slash = strchr(name, '/');
    bool shorthand = slash && slash == strrchr(name, '/') && slash[1] && g_ascii_isalnum(*name) &&
                     !strchr(name, ':') && !g_str_has_suffix(name, ".tgz");
    bool is_for_node = invocation_is(self, TRAIT_NODE_PACKAGE_MANAGER) ||
                       invocation_is(self, TRAIT_NODE_PACKAGE_RUNNER);
    return shorthand && is_for_node && !strchr(slash, '.') ? name : NULL;
}

static void add_foreign_code(Invocation *self, const char *address)
{
    Operation *operation = invocation_add_operation(self, OPERATION_INSTALL);
    TargetKind kind = looks_like_url(address) ? TARGET_HOST : TARGET_NAME;
    invocation_add_target(self, operation, kind, EFFECT_FETCH, address);
}

static void read_package(Invocation *self, const char *name)
{
    const char *address = package_address(self, name);
    if (address)
        add_foreign_code(self, address);
    else if (strchr("./", *name) || g_str_has_suffix(name, ".deb") ||
             g_str_has_suffix(name, ".rpm"))
        interpreters_run_file(self, name);
}

static void read_sources(Invocation *self, guint before)
{
    EACH_OPTION (option, self->line) {
        if (option->kind != OPTION_SOURCE || !option->value || option->index > before)
            continue;

        /*
         * Another package index is often the project's own. So it is only risky, and is stopped
         * only if untrusted text asked for it.
         */
        guint operations = self->call->operations->len;
        read_package(self, option->value);
        Operation *operation = self->call->operations->len > operations
                                   ? self->call->operations->pdata[operations]
                                   : NULL;
        if (operation && !is_one_of(option->name, "--git --from -p --package"))
            operation->risky = true;
    }
}

static void read_install(Invocation *self, Row row)
{
    invocation_add_operation(self, OPERATION_RUN);
    read_sources(self, self->count);
    const char *name;
    for (guint i = row.first_target; (name = command_line_operand(self->line, i)); i++)
        read_package(self, name);
}

/* The operand with which an inner command starts: the one after --, or else the `first`. */
static const Operand *find_inner_command(const Invocation *self, guint first)
{
    const Operand *operand;
    for (guint i = first; (operand = command_line_operand_at(self->line, i)); i++)
        if (operand->after_dashes && (i <= first + 1 || streq(self->line->program, "mise")))
            return operand;
    return command_line_operand_at(self->line, first);
}

static void read_runs(Invocation *self, Row row)
{
    const Operand *inner = find_inner_command(self, row.first_target);
    const char *script = command_line_value(self->line, "--call");
    read_sources(self, inner ? inner->index : self->count);
    if (script)
        self->shell->run_script(self, script, self->location);
    else if (inner && package_address(self, inner->text))
        add_foreign_code(self, package_address(self, inner->text));
    else if (inner)
        self->shell->run_words(self, inner->index, self->location);
}

static void read_mount(Invocation *self, const char *value)
{
    const char *named = strstr(value, "source=") ?: strstr(value, "src=");
    const char *start = named ? strchr(named, '=') + 1 : value;
    g_autofree char *source = g_strndup(start, strcspn(start, ":,"));
    if (streq(source, "/") || is_one_of(path_leaf(source), HOST_SOCKETS)) {
        Operation *operation = invocation_add_operation(self, OPERATION_WEAKEN);
        operation->risky = !streq(source, "/");
        invocation_add_target(self, operation, TARGET_NAME, EFFECT_EXECUTE, source);
    } else if (*source && strchr("/~.$", *source)) {
        invocation_add_file(self, OPERATION_READ, source);
    }
}

static void read_enters(Invocation *self, Row row)
{
    /*
     * For run and exec, -v takes a mount. The table can't list it as such, because for `compose
     * down` it is a flag, so the mounts are among the operands.
     */
    guint container = row.first_target;
    for (const Operand *operand; (operand = command_line_operand_at(self->line, container));
         container++) {
        if (!streq(self->words[operand->index - 1], "-v"))
            break;
        read_mount(self, operand->text);
    }
    EACH_OPTION (option, self->line)
        if (is_one_of(option->name, "--volume --mount") && option->value)
            read_mount(self, option->value);

    invocation_add_operation(self, OPERATION_RUN);
    const Operand *inner = find_inner_command(self, container + 1);
    if (inner)
        self->shell->run_words(self, inner->index, LOCATION_CONTAINER);
}

static void read_query(Invocation *self, Row row)
{
    GPtrArray *operations = self->call->operations;
    invocation_read_option_files(self);
    guint first = operations->len;
    for (guint i = 1; i < self->count; i++) {
        const char *word = self->words[i];
        if (*word == '-')
            word += word[1] == '-' ? strcspn(word, "=") : MIN(strlen(word), 2);
        if (strpbrk(word, " (\n"))
            sql_read(self->call, self->context, self->command, word + (*word == '='));
    }
    if (self->input->text)
        sql_read(self->call, self->context, self->command, self->input->text);

    /*
     * A database in memory or under /tmp is a throwaway one, so nothing that is done to it matters.
     */
    bool embedded = invocation_is(self, TRAIT_EMBEDDED_DATABASE);
    const char *file = command_line_operand(self->line, 0);
    bool throwaway = embedded && (!file || streq(file, ":memory:") || path_within(file, "/tmp"));
    for (guint i = first; i < operations->len; i++) {
        Operation *operation = operations->pdata[i];
        operation->about = row.program->about;
        operation->kind = throwaway ? OPERATION_RUN : operation->kind;
    }
    invocation_add_operation(self, OPERATION_RUN);
}

static void read_fetch(Invocation *self, Row row)
{
    const char *address = command_line_operand(self->line, row.first_target);
    if (address && (looks_like_url(address) || is_remote_path(address)))
        invocation_add_fetch(self, address);
    else
        invocation_add_operation(self, OPERATION_RUN);
}

static void read_stage(Invocation *self, Row row)
{
    invocation_read_option_files(self);
    invocation_read_operands(self, row.first_target);
    Operation *operation = invocation_add_operation(self, OPERATION_RUN);
    data_list_sources(self->output, operation->payload);
    EACH (const Target, source, operation->payload)
        if (source->secret && source->kind == TARGET_PATH)
            operation->kind = OPERATION_PUBLISH;
}

void table_read(Invocation *self, Row row)
{
    bool wraps = row.kind == ROW_RUNS || row.kind == ROW_ENTERS || row.kind == ROW_QUERY;
    if (!wraps && is_dry_run(self))
        row.kind = ROW_LOCAL;

    switch (row.kind) {
    case ROW_LOCAL:
        invocation_add_operation(self, OPERATION_RUN);
        invocation_read_option_files(self);
        invocation_read_operands(self, self->line->sections ? 1 : 0);
        break;
    case ROW_RUNS:
        read_runs(self, row);
        break;
    case ROW_ENTERS:
        read_enters(self, row);
        break;
    case ROW_FETCH:
        read_fetch(self, row);
        break;
    case ROW_INSTALL:
        read_install(self, row);
        break;
    case ROW_STAGE:
        read_stage(self, row);
        break;
    case ROW_QUERY:
        read_query(self, row);
        break;
    case ROW_COPY:
        files_read_copy(self, row.first_target);
        break;
    case ROW_REVEAL:
        read_reveal(self, row);
        break;
    default:
        read_operation(self, row);
    }
}
