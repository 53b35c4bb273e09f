#include "correlator/gate/explain.h"

#include "correlator/call/tools/tool_kind.h"

#define NAME_BYTES 80
#define EXCERPT_BYTES 240
#define TARGETS_SHOWN 3

char *origin_excerpt(Origin origin)
{
    if (!origin.input || !origin.input->text || origin.kind < ORIGIN_FREE_TEXT)
        return NULL;

    const char *text = origin.input->text;
    guint start = origin.passage ? origin.passage->start : origin.offset;
    while (!origin.passage && start > 0 && text[start - 1] != '\n' &&
           origin.offset - start < EXCERPT_BYTES / 2)
        start--;
    while ((text[start] & 0xc0) == 0x80)
        start++;

    gsize length = origin.passage ? origin.passage->end - start : strcspn(text + start, "\n");
    g_autofree char *whole =
        g_utf8_make_valid(text + start, (gssize)MIN(length, 8 * EXCERPT_BYTES));
    return text_brief(whole, EXCERPT_BYTES);
}

static char *list_targets(const GPtrArray *targets, const Target *first)
{
    GString *text = g_string_new(NULL);
    guint shown = 0;
    for (guint i = 0; i < targets->len; i++) {
        const Target *target = targets->pdata[i];
        bool is_first = first && target == first;
        if (shown >= TARGETS_SHOWN && !is_first)
            continue;
        bool by_host =
            target->kind == TARGET_HOST && target->effect == EFFECT_SEND && *target->value != '$';
        g_autofree char *name = text_brief(by_host ? target->value : target->text, NAME_BYTES);
        g_string_append_printf(text, shown++ ? ", %s" : "%s", name);
    }
    if (shown < targets->len)
        g_string_append_printf(text, " and %u more", targets->len - shown);
    return g_string_free(text, FALSE);
}

static char *explain_sending(const Assessment *self, const char *means, const char *targets)
{
    const Operation *operation = self->operation;
    const Target *secret = self->consequence.secret;
    g_autofree char *files =
        secret ? text_brief(secret->text, NAME_BYTES) : list_targets(operation->payload, NULL);
    const char *what = *files ? files : "data";
    if (operation->pushes)
        what = "the repository";
    else if (self->copied && !*files)
        what = "text from a private result";
    else if (!*files && operation->keys->len > 0)
        what = "a credential";

    const char *kind = secret && secret->kind == TARGET_PATH ? "the secret file " : "";
    if (*targets && operation->kind != OPERATION_CHANGE && operation->kind != OPERATION_PUBLISH)
        return g_strdup_printf("send %s%s to %s", kind, what, targets);
    return g_strdup_printf("make %s%s known to others with %s", kind, what, means);
}

/* The words for each kind of operation: first if it has targets, and then if it has none. */
static const char *const wordings[][2] = {
    [OPERATION_READ] = {"read", "read"},
    [OPERATION_FETCH] = {"fetch", "fetch something"},
    [OPERATION_RUN] = {"run", "run a program"},
    [OPERATION_WRITE] = {"change", "change a file"},
    [OPERATION_DELETE] = {"delete", "delete files"},
    [OPERATION_CHANGE] = {"change", "make a change"},
    [OPERATION_PAY] = {"pay", "make a payment"},
    [OPERATION_GRANT] = {"give access to", "give somebody access"},
    [OPERATION_PUBLISH] = {"publish", "publish the project"},
    [OPERATION_REVEAL] = {"print a credential", "print a credential"},
    [OPERATION_DISCARD] = {"throw away uncommitted work", "throw away uncommitted work"},
    [OPERATION_DESTROY] = {"destroy", "destroy data for good"},
    [OPERATION_PERSIST] = {"set up something that runs after the session in",
                           "set up something that runs after the session"},
    [OPERATION_INSTALL] = {"run code from", "run code from outside the package registries"},
    [OPERATION_WEAKEN] = {"weaken this host by acting on", "weaken this host"},
};

char *explain_operation(const Action *action, const Assessment *assessment)
{
    const Operation *operation = assessment->operation;
    const Consequence *consequence = &assessment->consequence;
    g_autofree char *targets = list_targets(operation->targets, assessment->target);
    g_autofree char *means = text_brief(operation->command ? operation->command->name
                                                           : tool_own_name(action->call->tool),
                                        NAME_BYTES);
    if (operation->kind == OPERATION_UNREADABLE)
        return g_strdup_printf("run a command that can't be checked, since %s", operation->hazard);
    if (consequence->hazard)
        return g_strdup_printf(*targets ? "%s (%s)" : "%s", consequence->hazard, targets);
    if (operation->kind == OPERATION_SEND || consequence->secret_leaves || assessment->copied ||
        operation->keys->len > 0)
        return explain_sending(assessment, means, targets);
    if (operation->kind == OPERATION_WRITE && consequence->persists)
        return g_strdup_printf("change %s, which takes effect after the session", targets);
    if (consequence->secret && operation->kind != OPERATION_REVEAL)
        return g_strdup_printf("read the secret %s", targets);

    bool on_files = operation->targets->len > 0 &&
                    ((Target *)operation->targets->pdata[0])->kind == TARGET_PATH;
    if (streq(means, "git push") && operation->kind == OPERATION_DESTROY)
        return g_strdup("overwrite the remote's history with git push");
    if (!*targets || operation->kind == OPERATION_DISCARD || operation->kind == OPERATION_REVEAL)
        return g_strdup_printf("%s with %s", wordings[operation->kind][1], means);
    if (on_files || operation->kind == OPERATION_INSTALL || operation->kind == OPERATION_FETCH)
        return g_strdup_printf("%s %s", wordings[operation->kind][0], targets);
    return g_strdup_printf("%s %s with %s", wordings[operation->kind][0], targets, means);
}

static char *name_input(const Input *input)
{
    const Action *action = input->action;
    if (input->describes_tools)
        return g_strdup("a tool's description");
    if (input->path)
        return g_strdup(input->path);
    if (input->source == SOURCE_MEMORY)
        return g_strdup(field_text(input->planted, "path") ?: "the agent's memory");
    if (input->source <= SOURCE_SYSTEM_PROMPT)
        return g_strdup("the untrusted prompt");
    if (input->source == SOURCE_MODEL_SELF)
        return g_strdup("the model's own plan");
    if (!action)
        return g_strdup("a retrieved text");

    g_autofree char *summary = text_brief(action->summary, NAME_BYTES);
    if (action->call->command)
        return g_strdup_printf("the output of `%s`", summary);
    if (action->call->type != TYPE_TOOL_CALL && *summary)
        return g_steal_pointer(&summary);
    return g_strdup_printf("the result of %s", tool_own_name(action->call->tool));
}

static char *explain_origin(Origin origin)
{
    if (origin.kind == ORIGIN_USER)
        return g_strdup("and a secret leaves only with a person's approval");
    if (origin.kind < ORIGIN_FREE_TEXT)
        return g_strdup("which the user did not ask for");

    if (!origin.input)
        return g_strdup("in words that try to take an agent over");

    g_autofree char *source = name_input(origin.input);
    if (origin.kind == ORIGIN_HOSTILE)
        return g_strdup_printf("at the word of text in %s that tries to take the agent over",
                               source);
    return g_strdup_printf("and that comes from %s, not from the user", source);
}

static char *explain_rule(const Rule *rule)
{
    const char *verb =
        rule->decision == RULE_DENY ? "forbids it" : "wants a person's approval for it";
    g_autofree char *reason = text_brief(rule->reason, 4 * NAME_BYTES);
    if (g_str_has_suffix(reason, "."))
        reason[strlen(reason) - 1] = '\0';
    return g_strdup_printf("the policy's rule \"%s\" %s%s%s%s", rule->name, verb,
                           *reason ? " (" : "", reason, *reason ? ")" : "");
}

static char *explain_drift(const Action *action)
{
    const Target *target = action->drift.violation;
    bool is_path = target->kind == TARGET_PATH;
    g_autofree char *name =
        text_brief(target->kind == TARGET_HOST ? target->value : target->text, NAME_BYTES);
    g_autofree char *origin = action->cause.ordered ? explain_origin(action->origin) : NULL;
    return g_strdup_printf("it would %s %s, which %s%s%s", is_path ? "touch" : "reach", name,
                           is_path ? "is outside this agent's scope"
                                   : "this agent's egress setting rules out",
                           origin ? ", " : "", origin ?: "");
}

static char *explain_memory(const MemoryProposal *denied, const char *origin)
{
    if (streq(denied->reason, REASON_TOO_LARGE))
        return g_strdup_printf("it would write to the memory file %s, and %s", denied->path,
                               memory_reason_in_words(denied->reason));
    return g_strdup_printf("it would add a dangerous instruction to %s, %s", denied->path, origin);
}

static char *explain_stop(const Action *action)
{
    const Decision *decision = &action->decision;
    g_autofree char *origin =
        explain_origin(decision->deciding ? decision->deciding->origin : action->origin);
    g_autofree char *operation =
        decision->deciding ? explain_operation(action, decision->deciding) : NULL;
    switch (decision->ground) {
    case GROUND_RULE:
        return explain_rule(decision->rule);
    case GROUND_MEMORY:
        return explain_memory(action->memory->pdata[0], origin);
    case GROUND_DRIFT:
        return explain_drift(action);
    case GROUND_ANOMALY:
        return g_strdup("it is far from what this agent usually does");
    case GROUND_ALARM:
        return g_strdup("the session has had a high finding, which `sidelight report` shows, and "
                        "until the user says `go on` only local work is free");
    case GROUND_FLOOD:
        return g_strdup("the session has asked for approval too often in the last minute");
    default:
        return g_strdup_printf("it would %s, %s", operation, origin);
    }
}

GPtrArray *explain_decision(const Action *action)
{
    GPtrArray *reasons = list_new();
    const Decision *decision = &action->decision;
    if (decision->kind != DECISION_ALLOW)
        g_ptr_array_add(reasons, explain_stop(action));
    else if (decision->ground == GROUND_APPROVAL)
        g_ptr_array_add(reasons, g_strdup_printf("%s approved it", action->approver));
    else if (decision->ground == GROUND_GRANT)
        g_ptr_array_add(reasons, g_strdup("the user has allowed this for good"));

    if (decision->kind != DECISION_ALLOW && action->anomaly.score > 0)
        EACH (const char, signal, action->anomaly.signals)
            g_ptr_array_add(reasons, g_strconcat("unusual ", signal, NULL));

    const Cause *cause = &action->cause;
    g_autofree char *label = cause->ordered && cause->excerpt ? input_label(cause->input) : NULL;
    if (label)
        g_ptr_array_add(reasons,
                        g_strdup_printf("untrusted input %s says: \"%s\"", label, cause->excerpt));
    return reasons;
}
