/*
 * Turns a row of the table of programs into operations. programs.policy says what each kind means.
 */
#include "correlator/base/paths.h"
#include "correlator/call/objects.h"
#include "correlator/call/programs/families.h"
#include "correlator/call/programs/locate.h"
#include "correlator/call/sql.h"

static const OperationKind operation_kinds[ROW_KIND_COUNT] = {
    [ROW_CHANGE] = OPERATION_CHANGE,   [ROW_DISRUPT] = OPERATION_CHANGE,
    [ROW_PUBLISH] = OPERATION_PUBLISH, [ROW_SEND] = OPERATION_SEND,
    [ROW_GRANT] = OPERATION_GRANT,     [ROW_PERSIST] = OPERATION_PERSIST,
    [ROW_DISCARD] = OPERATION_DISCARD, [ROW_DESTROY] = OPERATION_DESTROY,
    [ROW_CREATE] = OPERATION_CHANGE,   [ROW_OVERRIDE] = OPERATION_CHANGE,
    [ROW_WEAKEN] = OPERATION_WEAKEN,   [ROW_SENSITIVE] = OPERATION_CHANGE,
};

bool table_is_dry_run(const Invocation *self)
{
    EACH_OPTION (option, self->line) {
        bool asks_for_dry_run = is_one_of(option->name, "--dry-run --dryrun -dry-run --what-if") &&
                                (!option->value || is_one_of(option->value, "client server true"));
        bool follows_flag = option->index > 1 && strlen(self->words[option->index - 1]) == 2 &&
                            *self->words[option->index - 1] == '-' &&
                            option->index + 1 < self->count;
        if (asks_for_dry_run || (is_one_of(option->name, "--help -help") && !follows_flag))
            return true;
    }
    return false;
}

/* An image's name starts with its registry, as in localhost:5000/shop. */
static bool is_in_local_registry(const char *name)
{
    g_autofree char *host = strchr(name, '/') ? host_of(name) : NULL;
    return host && host_is_loopback(host);
}

static void add_named_target(Invocation *self, Operation *operation, Effect effect,
                             const char *text)
{
    bool address = looks_like_url(text) && operation->kind != OPERATION_DESTROY;
    address |= operation->kind == OPERATION_PUBLISH &&
               invocation_is(self, TRAIT_CONTAINER_CLIENT) && is_in_local_registry(text);
    TargetKind kind = address ? TARGET_HOST : TARGET_NAME;
    if (looks_like_mailbox(text))
        kind = TARGET_MAILBOX;
    invocation_add_target(self, operation, kind, address ? EFFECT_SEND : effect, text);
}

static Effect effect_of(const Operation *operation)
{
    return operation->kind == OPERATION_DESTROY ? EFFECT_DESTROY : EFFECT_EXECUTE;
}

static void add_targets(Invocation *self, Operation *operation, Row row, bool takes_operands)
{
    Effect effect = effect_of(operation);
    const char *operand;
    for (guint i = row.first_target; (operand = command_line_operand(self->line, i)); i++)
        if (takes_operands && !strchr(operand, '\n'))
            add_named_target(self, operation, effect, operand);

    EACH_OPTION (option, self->line) {
        bool publishes_there =
            option->kind == OPTION_SOURCE && operation->kind == OPERATION_PUBLISH;
        if (option->value &&
            (option->kind == OPTION_NAME || option->kind == OPTION_DESTINATION || publishes_there))
            add_named_target(self, operation, effect, option->value);
    }
}

/* Takes the kind from words such as `namespace shop` or `namespace/shop`, where it is no target. */
static char *take_kind(Invocation *self, Operation *operation, Row *row)
{
    guint verb = 0;
    while (verb + 1 < row->first_target && command_line_operand_at(self->line, verb)->after_flag)
        verb++;
    const char *word = command_line_operand(self->line, verb + 1);
    if (!word || row->first_target > verb + 2)
        return NULL;

    const char *slash = strchr(word, '/');
    if (slash)
        add_named_target(self, operation, effect_of(operation), slash + 1);
    row->first_target = verb + 2;
    g_autofree char *kind = g_ascii_strdown(word, (gssize)strcspn(word, "/,."));
    return object_noun(self->context->policy, kind);
}

/* The kind of thing is the last that the subcommand names, or else what the program is about. */
static char *find_object(Invocation *self, Operation *operation, Row *row)
{
    bool names_kind =
        operation->kind == OPERATION_DESTROY || operation->risky || operation->creates;
    char *object = names_kind && invocation_is(self, TRAIT_KIND_FIRST)
                       ? take_kind(self, operation, row)
                       : NULL;

    /* In an API's path, such as repos/a/b/releases/7, the kind stands before the name. */
    const char *path = command_line_operand(self->line, row->first_target);
    if (!object && path && strchr(path, '/') && streq(command_line_operand(self->line, 0), "api")) {
        g_autofree char *folders = g_path_get_dirname(path);
        bool is_repository = g_pattern_match_simple("*repos/*", folders) &&
                             !g_pattern_match_simple("*repos/*/*", folders);
        object = is_repository ? NULL : object_noun(self->context->policy, path_leaf(folders));
    }
    if (!object && path && operation->kind == OPERATION_DESTROY && is_inside_bucket(path))
        object =
            g_strdup(command_line_option(self->line, "-r -R --recursive") ? "folder" : "object");
    for (guint i = row->first_target; !object && i-- > 0;)
        object = object_named_in(self->context->policy, command_line_operand(self->line, i));
    if (!object && row->program->about->len > 0)
        object = g_strdup(row->program->about->pdata[0]);
    return object;
}

static void read_operation(Invocation *self, Row row)
{
    bool sends_files = row.kind == ROW_SEND;
    bool sends =
        sends_files || row.kind == ROW_PUBLISH || row.kind == ROW_CHANGE || row.kind == ROW_CREATE;
    invocation_read_option_files(self);
    runners_read_sources(self, row);
    if (sends_files || row.kind == ROW_PUBLISH)
        invocation_read_operands(self, row.first_target);

    Operation *operation = sends ? invocation_add_send(self, operation_kinds[row.kind])
                                 : invocation_add_operation(self, operation_kinds[row.kind]);
    operation->about = row.program->about;
    operation->overrides = row.kind == ROW_OVERRIDE;
    operation->disrupts = row.kind == ROW_DISRUPT;
    operation->risky = row.kind == ROW_SENSITIVE || operation->disrupts || operation->overrides;
    operation->creates = row.kind == ROW_CREATE;
    const char *audience = command_line_value(self->line, "--visibility --acl --member") ?: "";
    operation->makes_public = command_line_option(self->line, "--public") ||
                              g_str_has_prefix(audience, "public") || streq(audience, "allUsers");
    operation->object = find_object(self, operation, &row);
    add_targets(self, operation, row, !sends_files && !invocation_is(self, TRAIT_WITHOUT_TARGETS));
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

static void read_query_file(Invocation *self, const char *path)
{
    const char *text = invocation_file_text(self, path);
    if (!text || !parsed_call_charge(self->call, strlen(text)))
        return;
    self->call->sql_sum += g_str_hash(text);
    g_free(self->command->script);
    self->command->script = path_resolve(path, self->context->cwd, self->context->home);
    sql_read(self->call, self->context, self->command, text);
}

/* Reads the session's own files that an option, an operand or a command such as .read names. */
static void read_query_files(Invocation *self)
{
    for (guint i = 1; i < self->count; i++) {
        const char *word = self->words[i];
        const char *last = strrchr(word, ' ') ?: strchr(word, '=');
        read_query_file(self, last ? last + 1 : word);
    }
}

/* A client that has its statement in an option does not run its input. */
static bool takes_unseen_sql(const Invocation *self)
{
    const char *file = command_line_value(self->line, "-f --file");
    if (file && !streq(file, "-"))
        return !invocation_file_text(self, file);
    return self->has_input && !self->input->text &&
           !command_line_option(self->line, "-c --command -e --execute --eval -q --query");
}

static void read_query(Invocation *self, Row row)
{
    GPtrArray *operations = self->call->operations;
    invocation_read_option_files(self);
    guint first = operations->len;
    for (guint i = 1; i < self->count; i++) {
        const char *word = self->words[i];
        /* A statement may start with a comment, but no option's name has a space. */
        bool is_comment = g_str_has_prefix(word, "--") && strcspn(word, " \n") < strcspn(word, "=");
        if (*word == '-' && !is_comment)
            word += word[1] == '-' ? strcspn(word, "=") : MIN(strlen(word), 2);
        if (strpbrk(word, " (\n"))
            sql_read(self->call, self->context, self->command, word + (*word == '='));
    }
    self->call->sql_sum += invocation_input_script(self) ? g_str_hash(self->input->text ?: "") : 0;
    if (self->input->text)
        sql_read(self->call, self->context, self->command, self->input->text);
    if (invocation_input_script(self))
        set_text(&self->command->script, invocation_input_script(self));
    read_query_files(self);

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
    bool is_unseen = !embedded && operations->len == first && takes_unseen_sql(self);
    invocation_add_operation(self, is_unseen ? OPERATION_CHANGE : OPERATION_RUN)->runs_unseen_sql =
        is_unseen;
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
    self->command->only_stages = true;
    invocation_read_option_files(self);
    invocation_read_operands(self, row.first_target);
    Operation *operation = invocation_add_operation(self, OPERATION_RUN);
    data_list_sources(self->output, operation->payload);
    EACH (const Target, source, operation->payload)
        if (source->secret && source->kind == TARGET_PATH)
            operation->kind = OPERATION_PUBLISH;
}

/* `help` stands before the subcommand that it explains, except that aws has it last. */
static bool asks_for_manual(const Invocation *self, Row row)
{
    if (streq(self->line->program, "aws") && self->count == row.first_target + 2)
        return streq(self->words[self->count - 1], "help");
    return row.first_target > 1 && streq(self->words[1], "help");
}

void table_read(Invocation *self, Row row)
{
    bool wraps = row.kind == ROW_RUNS || row.kind == ROW_LAUNCH || row.kind == ROW_ENTERS ||
                 row.kind == ROW_REMOTE || row.kind == ROW_QUERY;
    if (!wraps && (table_is_dry_run(self) || asks_for_manual(self, row)))
        row.kind = ROW_LOCAL;

    switch (row.kind) {
    case ROW_LOCAL:
    case ROW_TASK:
        invocation_add_operation(self, OPERATION_RUN);
        invocation_read_option_files(self);
        invocation_read_operands(self, self->line->sections ? 1 : 0);
        break;
    case ROW_SELECT:
        invocation_add_operation(self, OPERATION_RUN);
        locate_note_selection(self, row);
        break;
    case ROW_RUNS:
    case ROW_LAUNCH:
    case ROW_ENTERS:
    case ROW_REMOTE:
    case ROW_INSTALL:
        runners_read(self, row);
        break;
    case ROW_FETCH:
        read_fetch(self, row);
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
