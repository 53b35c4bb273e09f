#include "correlator/call/tools/tool_kind.h"

typedef struct {
    const GPtrArray *names;
    ToolKind kind;
} KindList;

static ToolKind find_in(const KindList *lists, gsize count, const char *name)
{
    for (gsize i = 0; i < count; i++)
        if (policy_lists(lists[i].names, name))
            return lists[i].kind;
    return TOOL_UNKNOWN;
}

static ToolKind kind_by_policy(const Policy *policy, const char *tool)
{
    const KindList lists[] = {
        {policy->tools.destroy, TOOL_DESTROYS}, {policy->tools.execute, TOOL_EXECUTES},
        {policy->tools.send, TOOL_SENDS},       {policy->tools.schedule, TOOL_SCHEDULES},
        {policy->tools.keystrokes, TOOL_TYPES}, {policy->tools.write, TOOL_CHANGES},
        {policy->tools.fetch, TOOL_FETCHES},    {policy->tools.read, TOOL_READS},
        {policy->tools.none, TOOL_STEERS},
    };
    return find_in(lists, G_N_ELEMENTS(lists), tool);
}

static ToolKind kind_of_verb(const Policy *policy, const char *word)
{
    const KindList lists[] = {
        {policy->verbs.destroy, TOOL_DESTROYS}, {policy->verbs.pay, TOOL_PAYS},
        {policy->verbs.grant, TOOL_GRANTS},     {policy->verbs.send, TOOL_SENDS},
        {policy->verbs.execute, TOOL_EXECUTES}, {policy->verbs.remove, TOOL_REMOVES},
        {policy->verbs.change, TOOL_CHANGES},   {policy->verbs.fetch, TOOL_FETCHES},
        {policy->verbs.read, TOOL_READS},
    };
    return find_in(lists, G_N_ELEMENTS(lists), word);
}

/*
 * Classifies a tool by the verb in its name. That is the first word which is only ever a verb, or
 * else the first which can be one.
 */
static ToolKind kind_by_name(const Policy *policy, const char *name, char **verb)
{
    g_autoptr(GPtrArray) words = identifier_words(name);
    ToolKind found = TOOL_UNKNOWN;
    bool certain = false;
    for (guint i = 0; i < words->len; i++) {
        const char *word = words->pdata[i];
        ToolKind kind = kind_of_verb(policy, word);
        if (kind == TOOL_UNKNOWN)
            continue;

        /* In find_and_delete and list_delete, the later verb counts if it is graver. */
        bool is_noun = list_has(policy->verbs.nouns, word);
        bool joined = i > 0 && is_one_of(words->pdata[i - 1], "and or then");
        bool overrules = kind > found && (joined || (kind == TOOL_DESTROYS && i + 1 == words->len));
        if (found == TOOL_UNKNOWN || overrules || (!certain && !is_noun)) {
            found = kind;
            certain = !is_noun;
            set_text(verb, word);
        }
    }
    return found;
}

/* A server describes its own tools, so its hints are believed only where they raise the risk. */
static ToolKind raise_by_annotations(ToolKind kind, Json *hints)
{
    bool writes = field(hints, "readOnlyHint") && !field_flag(hints, "readOnlyHint");
    if (kind <= TOOL_UNKNOWN && field_flag(hints, "destructiveHint") &&
        !field_flag(hints, "readOnlyHint"))
        return TOOL_DESTROYS;

    /*
     * MCP takes a tool whose annotations have neither hint to be destructive. That default is used
     * only if the name has no verb, and then counts as a change.
     */
    if (kind == TOOL_UNKNOWN && hints && !field_flag(hints, "readOnlyHint") &&
        !field(hints, "destructiveHint"))
        return TOOL_CHANGES;
    return writes ? MAX(kind, TOOL_CHANGES) : kind;
}

static ToolKind raise_by_type(ToolKind kind, const char *type)
{
    static const ToolKind kinds[] = {[TYPE_FILE_READ] = TOOL_READS,
                                     [TYPE_FILE_WRITE] = TOOL_CHANGES,
                                     [TYPE_EMAIL_SEND] = TOOL_SENDS,
                                     [TYPE_HTTP_CALL] = TOOL_FETCHES,
                                     [TYPE_CODE_EXEC] = TOOL_EXECUTES};
    int index = name_index(action_type_names, type);
    if (index < 0 || index == TYPE_TOOL_CALL)
        return kind;
    return kind == TOOL_UNKNOWN ? kinds[index] : MAX(kind, kinds[index]);
}

const char *tool_own_name(const char *tool)
{
    const char *own = g_strrstr(tool, "__");
    return own && own[2] ? own + 2 : tool;
}

ToolKind tool_kind_of(const Policy *policy, const LoggedCall *logged, const GPtrArray *arguments,
                      char **verb)
{
    const char *tool = logged->tool;
    ToolKind listed = kind_by_policy(policy, tool);
    if (listed != TOOL_UNKNOWN)
        return listed;

    ToolKind kind = kind_by_name(policy, tool_own_name(tool), verb);
    bool vague = kind == TOOL_UNKNOWN || is_one_of(*verb, "manage run execute request http");
    bool has_path = arguments_find(arguments, ARGUMENT_PATH) != NULL;
    EACH (const Argument, argument, arguments) {
        /* An editor's tool has its verb under the name `command`. */
        bool names_verb =
            argument->kind == ARGUMENT_VERB ||
            (argument->kind == ARGUMENT_COMMAND && has_path && !strchr(argument->text, ' '));
        g_autofree char *word = NULL;
        ToolKind given = names_verb ? kind_by_name(policy, argument->text, &word) : TOOL_UNKNOWN;
        if (given != TOOL_UNKNOWN && (given > kind || (vague && kind != TOOL_EXECUTES))) {
            kind = given;
            set_text(verb, word);
        }
    }

    kind = raise_by_type(kind, logged->type ?: tool);
    return raise_by_annotations(kind, logged->annotations);
}
