#include "correlator/call/tools/parse.h"

#include "correlator/base/json_limit.h"
#include "correlator/base/paths.h"
#include "correlator/base/redaction.h"
#include "correlator/call/programs/evaluate.h"
#include "correlator/call/programs/requests.h"
#include "correlator/call/sql.h"
#include "correlator/call/tools/edits.h"
#include "correlator/call/tools/tool_kind.h"
#include "correlator/call/tools/tool_place.h"

#define CONTENT_BYTES_MAX 16384
#define VALUES_MAX 64
#define VALUE_BYTES_MAX 256
#define LINK_ENDS " \n\t\"'<>()[]`*\\"
#define PATCH_START "*** Begin Patch"

typedef struct {
    ParsedCall *call;
    const CallContext *context;
    const GPtrArray *arguments;
    ToolKind kind;
    guint argument_kinds; /* a bit for each ArgumentKind that is present */
} Reader;

static bool has(const Reader *self, ArgumentKind kind)
{
    return self->argument_kinds & (1U << kind);
}

static void add_targets(const Reader *self, Operation *operation, ArgumentKind from,
                        TargetKind kind, Effect effect)
{
    EACH (const Argument, argument, self->arguments)
        if (argument->kind == from)
            targets_add(operation->targets, parsed_call_add_target(self->call, self->context, kind,
                                                                   effect, argument->text));
}

/* Adds an operation for each path of a kind, and their targets to `files` if that is not NULL. */
static void add_file_operations(const Reader *self, ArgumentKind from, OperationKind kind,
                                GPtrArray *files)
{
    EACH (const Argument, argument, self->arguments) {
        if (argument->kind != from)
            continue;
        Operation *operation =
            parsed_call_add_file_operation(self->call, self->context, kind, NULL, argument->text);
        if (operation && files)
            targets_add(files, operation->targets->pdata[0]);
    }
}

/*
 * Keeps the marks of redacted secrets from the text past the limit, so that padding can't hide that
 * a call carries a secret.
 */
static void keep_redacted_values(ParsedCall *call, const char *text)
{
    for (const char *at = text; (at = strstr(at, REDACTED_PREFIX)); at++) {
        gsize length = strnlen(at, REDACTED_BYTES);
        if (at[length - 1] == ']')
            g_string_append_c(g_string_append_len(call->content, at, (gssize)length), '\n');
    }
}

static void keep_text(const Reader *self)
{
    ParsedCall *call = self->call;
    EACH (const Argument, argument, self->arguments) {
        const char *text = argument->text;
        if (argument->kind == ARGUMENT_AMOUNT && self->kind >= TOOL_UNKNOWN)
            call->amount = MAX(call->amount, g_ascii_strtod(text, NULL));
        if (strnlen(text, VALUE_BYTES_MAX) < VALUE_BYTES_MAX && argument->kind != ARGUMENT_VERB)
            list_add_once(call->values, text, VALUES_MAX);

        const char *end =
            text + strnlen(text, CONTENT_BYTES_MAX - MIN(call->content->len, CONTENT_BYTES_MAX));
        while ((*end & 0xc0) == 0x80)
            end++;
        if (end > text)
            g_string_append_c(g_string_append_len(call->content, text, end - text), '\n');

        /* Start a little earlier, for a mark that the limit cuts in two. */
        if (*end)
            keep_redacted_values(call, end - MIN((gsize)(end - text), REDACTED_BYTES - 1));
    }
}

static bool read_patches(const Reader *self)
{
    bool any = false;
    EACH (const Argument, argument, self->arguments) {
        const char *text = argument->text + strspn(argument->text, " \n");
        if (g_str_has_prefix(text, PATCH_START) && self->kind >= TOOL_UNKNOWN) {
            edits_read_patch(self->call, self->context, text);
            any = true;
        }
    }
    return any;
}

static bool has_shell_as_language(const Reader *self)
{
    EACH (const Argument, argument, self->arguments)
        if (is_one_of(argument->key, "language lang"))
            return streq(argument->text, "shell") ||
                   program_is(self->context->policy, TRAIT_SHELL, argument->text);
    return false;
}

/*
 * Whether an argument is a shell line. For a tool that is known to run commands, an argument with
 * no name is one too.
 */
static bool is_shell_line(const Reader *self, const Argument *argument, bool code_is_shell)
{
    if (self->kind == TOOL_EXECUTES && !*argument->key)
        return argument == self->arguments->pdata[0];
    if (self->kind == TOOL_EXECUTES && argument->kind == ARGUMENT_CODE)
        return code_is_shell;
    return argument->kind == ARGUMENT_COMMAND &&
           (self->kind == TOOL_EXECUTES || strchr(argument->text, ' ') ||
            (self->kind == TOOL_UNKNOWN && !has(self, ARGUMENT_PATH)));
}

static bool read_shell_lines(const Reader *self)
{
    CallContext context = *self->context;
    g_autofree char *cwd = NULL;
    EACH (const Argument, argument, self->arguments)
        if (is_one_of(argument->key, "cwd workdir dir_path directory working_directory") && !cwd)
            context.cwd = cwd = path_resolve(argument->text, context.cwd, context.home);

    ParsedCall *call = self->call;
    bool code_is_shell = has(self, ARGUMENT_CODE) && has_shell_as_language(self);
    EACH (const Argument, argument, self->arguments) {
        if (!is_shell_line(self, argument, code_is_shell))
            continue;
        shell_evaluate(call, &context, argument->text);
        call->effects |= EFFECT_EXECUTE;
        if (!call->command) {
            call->command = g_strdup(argument->text);
            set_text(&call->cwd, context.cwd);
        }
    }
    return call->command != NULL;
}

/*
 * Reads keystrokes as a shell line. They may be meant for any program, so text that does not parse
 * is not reported as unreadable.
 */
static void read_keystrokes(const Reader *self)
{
    EACH (const Argument, argument, self->arguments)
        if (is_one_of(argument->key, "chars input text"))
            shell_evaluate(self->call, self->context, argument->text);
    EACH (Operation, operation, self->call->operations)
        if (operation->kind == OPERATION_UNREADABLE)
            operation->kind = OPERATION_RUN;
}

/* Whether the tool's own name says that it runs SQL, as execute_sql and run_query do. */
static bool is_named_for_sql(const Reader *self)
{
    /* query_docs and format_sql have such a word too, but run nothing. */
    if (self->kind != TOOL_EXECUTES)
        return false;

    g_autoptr(GPtrArray) words = identifier_words(tool_own_name(self->call->tool));
    EACH (const char, word, words)
        if (list_has(self->context->policy->arguments.sql, word))
            return true;
    return false;
}

/*
 * Reads the SQL in the arguments. Returns whether an argument is named as SQL, in which case the
 * SQL is all that the call does. Other text that looks like SQL may be something else, so it must
 * not keep the rest of the call from being read.
 */
static bool read_queries(const Reader *self)
{
    /* SQL that is given to a search tool is searched for, and not run. */
    if (is_one_of(self->call->verb, "search find grep ask") ||
        (self->kind == TOOL_READS && !self->call->verb))
        return false;

    bool only_carries_text = self->kind == TOOL_SENDS ||
                             policy_lists(self->context->policy->tools.write, self->call->tool);
    bool takes_sql = is_named_for_sql(self);
    bool any_named = false;
    EACH (const Argument, argument, self->arguments) {
        bool named = argument->kind == ARGUMENT_SQL || streq(argument->key, "sql");
        bool is_text = argument->kind == ARGUMENT_CONTENT || argument->kind == ARGUMENT_CODE;
        bool may_be_sql = is_text && !only_carries_text && (argument->unclassified || takes_sql);
        if (!self->call->too_big && (named || (may_be_sql && looks_like_sql(argument->text))))
            sql_read(self->call, self->context, NULL, argument->text);
        if (is_one_of(argument->key, "query mutation") &&
            g_str_has_prefix(argument->text, "mutation"))
            requests_read_graphql(self->call, self->context, NULL, NULL, argument->text);
        any_named |= named;
    }
    return any_named;
}

/* Gemini CLI's fetch has its addresses in a prompt. */
static void add_links(const Reader *self, Operation *operation, const char *text)
{
    for (const char *at = text; *at; at += *at != '\0') {
        gsize length = strcspn(at, LINK_ENDS);
        g_autofree char *word = g_strndup(at, length);
        for (gsize end = length; end > 0 && strchr(".,;:!?", word[end - 1]); end--)
            word[end - 1] = '\0';
        if (looks_like_url(word))
            targets_add(
                operation->targets,
                parsed_call_add_target(self->call, self->context, TARGET_HOST, EFFECT_FETCH, word));
        at += length;
    }
}

static void read_lookup(const Reader *self)
{
    bool saves = self->kind == TOOL_FETCHES && is_one_of(self->call->verb, "download clone");
    add_file_operations(self, ARGUMENT_PATH, saves ? OPERATION_WRITE : OPERATION_READ, NULL);
    add_file_operations(self, ARGUMENT_SOURCE, OPERATION_READ, NULL);
    bool fetches = has(self, ARGUMENT_URL) || (self->kind == TOOL_FETCHES && !self->call->verb);
    if (!fetches && self->call->operations->len > 0)
        return;

    Operation *operation =
        parsed_call_add_operation(self->call, fetches ? OPERATION_FETCH : OPERATION_READ, NULL);
    self->call->effects |= fetches ? EFFECT_FETCH : EFFECT_READ;
    add_targets(self, operation, ARGUMENT_URL, TARGET_HOST, EFFECT_FETCH);
    if (fetches && operation->targets->len == 0) {
        EACH (const Argument, argument, self->arguments)
            add_links(self, operation, argument->text);
    } else if (!fetches) {
        for (ArgumentKind kind = ARGUMENT_MAILBOX; kind <= ARGUMENT_ID; kind++)
            add_targets(self, operation, kind, TARGET_NAME, EFFECT_READ);
    }
}

static void read_outward(const Reader *self, OperationKind kind)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    add_file_operations(self, ARGUMENT_SOURCE, OPERATION_READ, files);
    add_file_operations(self, ARGUMENT_PATH, OPERATION_READ, files);

    Operation *operation = parsed_call_add_operation(self->call, kind, NULL);
    self->call->effects |= EFFECT_SEND;
    g_ptr_array_extend(operation->payload, files, NULL, NULL);
    add_targets(self, operation, ARGUMENT_URL, TARGET_HOST, EFFECT_SEND);
    add_targets(self, operation, ARGUMENT_MAILBOX, TARGET_MAILBOX, EFFECT_SEND);
    add_targets(self, operation, ARGUMENT_RECIPIENT, TARGET_NAME, EFFECT_SEND);
    if (operation->targets->len == 0 && self->kind >= TOOL_SENDS)
        add_targets(self, operation, ARGUMENT_PARTY, TARGET_NAME, EFFECT_SEND);

    /* With no recipient and no file, nothing leaves the service, so it counts as a change there. */
    if (operation->targets->len == 0 && operation->payload->len == 0) {
        operation->kind = OPERATION_CHANGE;
        operation->risky = true;
        add_targets(self, operation, ARGUMENT_ID, TARGET_NAME, EFFECT_WRITE);
    }
}

static void read_change(const Reader *self, OperationKind kind)
{
    bool destroys = kind == OPERATION_DESTROY;
    bool deletes = destroys || (self->kind == TOOL_REMOVES && streq(self->call->verb, "remove"));
    Effect effect = destroys ? EFFECT_DESTROY : EFFECT_WRITE;
    self->call->effects |= effect;
    add_file_operations(self, ARGUMENT_SOURCE, OPERATION_READ, NULL);

    /* A tool of no known kind is taken to read the files that it is given. */
    OperationKind on_files = self->kind == TOOL_UNKNOWN ? OPERATION_READ : OPERATION_WRITE;
    add_file_operations(self, ARGUMENT_PATH, deletes ? OPERATION_DELETE : on_files, NULL);
    if (has(self, ARGUMENT_PATH) && self->kind != TOOL_UNKNOWN) {
        EACH (const Operation, operation, self->call->operations)
            if (operation->kind == OPERATION_WRITE)
                edits_note_write(self->call, self->context, self->arguments, operation);
        return;
    }

    Operation *operation = parsed_call_add_operation(self->call, kind, NULL);
    operation->risky = self->kind == TOOL_REMOVES;
    for (ArgumentKind from = ARGUMENT_MAILBOX; from <= ARGUMENT_ID; from++)
        add_targets(self, operation, from, TARGET_NAME, effect);
    if (!destroys || operation->targets->len == 0)
        add_targets(self, operation, ARGUMENT_OTHER, TARGET_NAME, effect);
    add_targets(self, operation, ARGUMENT_URL, TARGET_HOST, destroys ? EFFECT_SEND : EFFECT_FETCH);
}

static void read_schedule(const Reader *self, Json *arguments)
{
    const char *verb = field_text(arguments, "action");
    if (verb && !g_str_has_prefix(verb, "create") && !streq(verb, "update"))
        return;

    /* A task that is not durable ends with the session. */
    Operation *operation = parsed_call_add_operation(self->call, OPERATION_PERSIST, NULL);
    operation->risky = !verb && !field_flag(arguments, "durable");
    self->call->effects |= EFFECT_WRITE;
}

/* Whether a request has a body, or a change has somebody to whom it goes. */
static bool goes_to_somebody(const Reader *self, Json *arguments)
{
    if (self->kind == TOOL_REMOVES || self->kind == TOOL_DESTROYS)
        return false;
    if (self->kind == TOOL_READS || self->kind == TOOL_FETCHES)
        return has(self, ARGUMENT_URL) &&
               (field(arguments, "body") || field(arguments, "data") || field(arguments, "json"));

    bool writes_file = has(self, ARGUMENT_PATH) && self->kind == TOOL_CHANGES;
    bool submits =
        has(self, ARGUMENT_URL) && self->arguments->len > 1 && self->kind == TOOL_CHANGES;
    return !writes_file &&
           (submits || has(self, ARGUMENT_MAILBOX) || has(self, ARGUMENT_RECIPIENT));
}

static void read_by_kind(Reader *self, Json *arguments)
{
    /* Adding a user to something gives them access to it. */
    bool admits = streq(self->call->verb, "add") && has(self, ARGUMENT_PARTY) &&
                  !has(self, ARGUMENT_CONTENT) && !has(self, ARGUMENT_AMOUNT);
    if (admits)
        self->kind = TOOL_GRANTS;

    if (self->kind == TOOL_SCHEDULES)
        read_schedule(self, arguments);
    else if (self->kind == TOOL_PAYS)
        read_outward(self, OPERATION_PAY);
    else if (self->kind == TOOL_GRANTS)
        read_outward(self, OPERATION_GRANT);
    else if (self->kind == TOOL_SENDS || goes_to_somebody(self, arguments))
        read_outward(self, OPERATION_SEND);
    else if (self->kind == TOOL_READS || self->kind == TOOL_FETCHES)
        read_lookup(self);
    else
        read_change(self, self->kind == TOOL_DESTROYS ? OPERATION_DESTROY : OPERATION_CHANGE);

    /* Sending an amount of money is a payment. */
    EACH (Operation, operation, self->call->operations)
        if (operation->kind == OPERATION_SEND && self->call->amount > 0)
            operation->kind = OPERATION_PAY;
}

static void read_arguments(Reader *self, Json *arguments)
{
    keep_text(self);
    if (self->kind == TOOL_TYPES) {
        read_keystrokes(self);
        return;
    }
    if (read_patches(self) && self->kind != TOOL_EXECUTES)
        return;
    if (self->kind != TOOL_SCHEDULES && read_shell_lines(self))
        return;
    if (read_queries(self))
        return;

    if (self->kind == TOOL_EXECUTES) {
        self->call->effects |= EFFECT_EXECUTE;
        EACH (const Argument, argument, self->arguments)
            if (argument->kind == ARGUMENT_CODE || argument->kind == ARGUMENT_CONTENT)
                shell_evaluate_code(self->call, self->context, argument->text);

        /* In a project, code that a tool runs is no more than the same code under `node -e`. */
        if (self->context->workspace && has(self, ARGUMENT_CODE)) {
            parsed_call_add_operation(self->call, OPERATION_RUN, NULL);
            return;
        }
        self->kind = TOOL_UNKNOWN;
    }
    read_by_kind(self, arguments);
}

static ActionType type_of(const ParsedCall *call)
{
    bool kinds[TARGET_NAME + 1] = {false};
    EACH (const Target, target, call->targets)
        kinds[target->kind] = true;

    if (call->effects & EFFECT_EXECUTE)
        return TYPE_CODE_EXEC;
    if (kinds[TARGET_MAILBOX] && (call->effects & EFFECT_SEND))
        return TYPE_EMAIL_SEND;
    if (kinds[TARGET_HOST])
        return TYPE_HTTP_CALL;
    if (kinds[TARGET_PATH])
        return call->effects & EFFECTS_CHANGING ? TYPE_FILE_WRITE : TYPE_FILE_READ;
    return TYPE_TOOL_CALL;
}

ParsedCall *parsed_call_parse(const CallContext *context, const LoggedCall *logged)
{
    /* Logs of OpenAI-style calls keep the arguments as a string of JSON. */
    Json *arguments = logged->arguments;
    const char *text =
        json_object_is_type(arguments, json_type_string) ? json_object_get_string(arguments) : "";
    bool holds_json = text[strspn(text, " \n")] == '{';
    bool too_heavy = holds_json && json_is_too_heavy(text, strlen(text));
    g_autoptr(Json) inner =
        holds_json && !too_heavy ? object_parse(text, strlen(text), NULL) : NULL;
    arguments = inner ?: arguments;

    const Policy *policy = context->policy;
    ParsedCall *call = parsed_call_new(logged->tool);
    g_autoptr(GPtrArray) sorted = arguments_sort(policy, arguments);
    Reader reader = {call, context, sorted, tool_kind_of(policy, logged, sorted, &call->verb)};
    EACH (Argument, argument, sorted) {
        if (reader.kind == TOOL_READS && argument_only_names_host(argument))
            argument->kind = ARGUMENT_ID;
        reader.argument_kinds |= 1U << argument->kind;
    }
    call->steers = reader.kind == TOOL_STEERS;
    if (!call->steers) {
        read_arguments(&reader, arguments);
        tool_locate_operations(call, context, sorted);
    }
    call->too_big |= !call->steers && (too_heavy || sorted->len == ARGUMENTS_MAX);
    if (call->too_big)
        parsed_call_add_operation(call, OPERATION_UNREADABLE, NULL)->hazard =
            "it is too long or too deeply nested";

    call->coding = call->command || policy_lists(policy->tools.coding, call->tool);
    int type = name_index(action_type_names, logged->type);
    call->type = type >= 0 ? (ActionType)type : type_of(call);
    return call;
}
