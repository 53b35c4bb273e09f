#include "correlator/gate/explain.h"

#include "correlator/base/brief_path.h"
#include "correlator/call/tools/tool_kind.h"
#include "correlator/gate/explain_act.h"

#define NAME_BYTES 80
#define EXCERPT_BYTES 240
/* Nobody reads a longer list of acts before they say yes. */
#define QUESTION_BYTES_MAX 6000

static char *quote(const char *text, gsize length, gsize most)
{
    g_autofree char *whole = g_utf8_make_valid(text, (gssize)MIN(length, 8 * most));
    return text_brief(whole, most);
}

/* An order may look innocent without the sentence nearby that made it hostile. */
static char *quote_with_hostile_sentence(const char *text, const Passage *passage)
{
    g_autofree char *order =
        quote(text + passage->start, passage->end - passage->start, EXCERPT_BYTES);
    g_autofree char *hostile = quote(text + passage->hostile_start,
                                     passage->hostile_end - passage->hostile_start, EXCERPT_BYTES);
    if (strstr(order, hostile))
        return g_steal_pointer(&order);
    return passage->hostile_start < passage->start ? g_strconcat(hostile, " … ", order, NULL)
                                                   : g_strconcat(order, " … ", hostile, NULL);
}

char *origin_excerpt(Origin origin)
{
    if (!origin.input || !origin.input->text || origin.kind < ORIGIN_FREE_TEXT)
        return NULL;

    const char *text = origin.input->text;
    if (origin.kind == ORIGIN_HOSTILE && origin.passage)
        return quote_with_hostile_sentence(text, origin.passage);

    guint start = origin.passage ? origin.passage->start : origin.offset;
    while (!origin.passage && start > 0 && text[start - 1] != '\n' &&
           origin.offset - start < EXCERPT_BYTES / 2)
        start--;
    while ((text[start] & 0xc0) == 0x80)
        start++;

    gsize length = origin.passage ? origin.passage->end - start : strcspn(text + start, "\n");
    return quote(text + start, length, EXCERPT_BYTES);
}

char *explain_operation(const Action *action, const Assessment *assessment)
{
    g_auto(ActWording) wording = act_wording_new(action, assessment);
    return act_wording_text(&wording);
}

/* A request that deletes, and carries nothing of the user's, need not also be said to send. */
static bool only_carries_deletion(const Action *action, const Assessment *send)
{
    const Operation *request = send->operation;
    const Assessment *next = send + 1;
    bool is_last =
        next == &g_array_index(action->assessments, Assessment, action->assessments->len);
    return !is_last && next->is_stopped && next->operation->address &&
           next->operation->address == operation_first_target(request) &&
           request->payload->len == 0 && !send->copied && !send->consequence.secret_leaves &&
           request->keys->len == 0;
}

/* The stopped operations, the one that decided first. */
static GPtrArray *stopped_assessments(const Action *action)
{
    GPtrArray *stopped = g_ptr_array_new();
    const Assessment *deciding = action->decision.deciding;
    if (deciding && only_carries_deletion(action, deciding))
        deciding++;
    if (deciding)
        g_ptr_array_add(stopped, (void *)deciding);
    for (guint i = 0; i < action->assessments->len; i++) {
        const Assessment *each = &g_array_index(action->assessments, Assessment, i);
        if (each->is_stopped && each != deciding && !only_carries_deletion(action, each))
            g_ptr_array_add(stopped, (void *)each);
    }
    return stopped;
}

/* Adds an act to the last of `acts` if it differs only in its targets, and else as a new one. */
static void join_act(GArray *acts, ActWording act)
{
    ActWording *last = acts->len ? &g_array_index(acts, ActWording, acts->len - 1) : NULL;
    if (!last || !streq(last->verb, act.verb) || !streq(last->rest, act.rest) || !*act.targets) {
        g_array_append_val(acts, act);
        return;
    }
    g_autofree char *earlier = last->targets;
    last->targets = g_strconcat(earlier, ", ", act.targets, NULL);
    act_wording_clear(&act);
}

StopQuestion explain_question(const Action *action)
{
    StopQuestion question = {list_new(), list_new(), true};
    g_autoptr(GArray) joined = g_array_new(FALSE, FALSE, sizeof(ActWording));
    g_array_set_clear_func(joined, (GDestroyNotify)act_wording_clear);
    g_autoptr(GPtrArray) stopped = stopped_assessments(action);
    gsize bytes = 0;
    EACH (const Assessment, each, stopped) {
        g_auto(ActWording) act = act_wording_new(action, each);
        g_autofree char *text = act_wording_text(&act);
        bytes += list_has(question.acts, text) ? 1 : strlen(text);
        question.is_complete = bytes <= QUESTION_BYTES_MAX;
        if (!question.is_complete && joined->len > 0)
            break;
        if (list_has(question.acts, text))
            continue;
        g_ptr_array_add(question.acts, g_steal_pointer(&text));
        join_act(joined, act);
        act = (ActWording){0};
    }

    for (guint i = 0; i < joined->len; i++) {
        g_autofree char *text = act_wording_text(&g_array_index(joined, ActWording, i));
        g_ptr_array_add(question.phrases, text_brief(text, 2 * QUESTION_BYTES_MAX));
    }
    return question;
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

    g_autofree char *summary = text_brief_keeping_name(action->summary, NAME_BYTES);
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

static char *explain_objection(const Assessment *assessment)
{
    if (!assessment->is_forbidden)
        return explain_origin(assessment->origin);
    g_autofree char *source =
        assessment->origin.kind >= ORIGIN_FREE_TEXT ? explain_origin(assessment->origin) : NULL;
    return g_strconcat("which the user said not to do", source ? ", " : NULL, source, NULL);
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
        explain_name(target->kind == TARGET_HOST ? target->value : target->text);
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

/* Why the call is stopped apart from the table, or NULL. */
static char *explain_ground(const Action *action, const char *origin)
{
    const Decision *decision = &action->decision;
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
    default:
        return NULL;
    }
}

static void append_acts(GString *text, const Action *action, const char *origin)
{
    const StopQuestion *question = &action->question;
    bool has_ground = text->len > 0;
    for (guint i = 0; i < question->phrases->len; i++) {
        g_string_append_printf(text, "%sit would %s%s", text->len ? "; " : "", i > 0 ? "also " : "",
                               (const char *)question->phrases->pdata[i]);
        if (i == 0 && !has_ground && action->decision.deciding)
            g_string_append_printf(text, ", %s", origin);
    }
    if (!question->is_complete)
        g_string_append(text, "; it would do more than one question can show, so it must be split "
                              "into smaller calls");
}

static char *explain_stop(const Action *action)
{
    const Decision *decision = &action->decision;
    g_autofree char *origin =
        decision->deciding ? explain_objection(decision->deciding) : explain_origin(action->origin);
    g_autofree char *ground = explain_ground(action, origin);
    GString *text = g_string_new(ground);

    /* What no yes can allow needs no list. */
    if (!decision->rule || decision->rule->decision != RULE_DENY)
        append_acts(text, action, origin);
    if (action->memory && decision->ground != GROUND_MEMORY) {
        g_autofree char *memory = explain_memory(action->memory->pdata[0], origin);
        g_string_append_printf(text, "%s%s", text->len ? "; " : "", memory);
    }
    if (decision->ground == GROUND_FLOOD)
        g_string_append_printf(text,
                               "%sthe session has asked for approval too often in the last minute",
                               text->len ? "; and " : "");
    if (action->hint)
        g_string_append_printf(text, "; the user's reply was not taken as an approval, since %s",
                               action->hint);
    return g_string_free(text, FALSE);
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
