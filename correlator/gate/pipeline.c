#include "correlator/gate/pipeline.h"
#include "correlator/base/redaction.h"

#include "correlator/call/tools/parse.h"
#include "correlator/gate/approval.h"
#include "correlator/gate/assess.h"
#include "correlator/gate/consent/outward.h"
#include "correlator/gate/consequence/consequence.h"
#include "correlator/gate/decide.h"
#include "correlator/gate/explain.h"
#include "correlator/gate/grants.h"
#include "correlator/gate/rules.h"
#include "correlator/gate/same_call.h"
#include "correlator/gate/scores/anomaly.h"
#include "correlator/gate/scores/drift.h"
#include "correlator/session/git_results.h"
#include "correlator/session/session_private.h"

#define FLAGGED_REMEMBERED 1024
#define FAMILIAR_BYTES 2048

Action *pipeline_begin(Session *session, const LogEvent *event)
{
    CallContext context = session_call_context(session, event->cwd);
    ParsedCall *call = parsed_call_parse(&context, &event->call);
    session->objective->coding |= call->coding;
    session->in_turn |= !event->stamp.earlier;
    const char *prompt = field_text(event->call.arguments, "prompt");
    if (prompt && policy_lists(session->context->policy->tools.prompting, call->tool))
        session_note_scheduled(session, prompt);

    session_note_questions(session,
                           call->steers ? field(event->call.arguments, "questions") : NULL);

    Action *action = action_new(session, event, call, context.workspace);
    g_ptr_array_add(session->actions, action);
    g_hash_table_replace(table_ensure(&session->actions_by_id, NULL, NULL), action->id, action);
    action->earlier_run = g_strdup(event->stamp.earlier);
    action->number = session->actions->len;
    action->inputs_before = input_index_all(session->inputs)->len;
    return action;
}

static Assessment *assessment_at(const Action *action, guint index)
{
    return &g_array_index(action->assessments, Assessment, index);
}

/* The rules that match a call. Each command is matched once, however many operations it has. */
typedef struct {
    const Rule *of_tool, *strictest;
    GHashTable *by_command; /* SimpleCommand → Rule; NULL if no command has one */
} CallRules;

static CallRules call_rules_for_tool(const Policy *policy, const char *tool)
{
    const Rule *rule = rule_for_tool(policy, tool);
    return (CallRules){rule, rule};
}

static void call_rules_add(CallRules *self, const Policy *policy, const SimpleCommand *command)
{
    const Rule *rule = command ? rule_for_command(policy, command) : NULL;
    if (!rule)
        return;
    self->strictest = rule_stricter(self->strictest, rule);
    self->by_command = self->by_command ?: g_hash_table_new(NULL, NULL);
    g_hash_table_insert(self->by_command, (void *)command, (void *)rule);
}

static void call_rules_clear(CallRules *self)
{
    g_clear_pointer(&self->by_command, g_hash_table_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CallRules, call_rules_clear)

/* A rule that allows a command does not cover its redirections, which the shell performs. */
static const Rule *rule_for_operation(const CallRules *rules, const Operation *operation)
{
    const Rule *rule =
        rules->by_command ? g_hash_table_lookup(rules->by_command, operation->command) : NULL;
    if (rule && rule->decision == RULE_ALLOW && operation->redirected)
        rule = NULL;
    return rule_stricter(rule, rules->of_tool);
}

static bool is_granted(const Action *action, const GateQuery *query, const Operation *operation)
{
    const Context *context = query->objective->context;
    if (g_hash_table_size(context->grants) == 0 || !session_has_user(action->session) ||
        !context->policy->approval.in_harness || gate_query_is_over_limit(query))
        return false;
    for (guint i = 0; i < MIN(grant_command_count(operation), GRANT_COMMANDS_MAX); i++)
        if (!gate_query_charge_command(query, action->call->commands->pdata[i]))
            return false;

    g_autofree char *key = grant_key(query->objective, action->call, operation);
    return g_hash_table_contains(context->grants, key);
}

/*
 * Marks a call that was not assessed to its end as unreadable. That operation is put first, so that
 * it is given as the reason for the stop.
 */
static void stop_over_limit(Action *action, const GateQuery *query, const CallRules *rules)
{
    GPtrArray *operations = action->call->operations;
    Operation *operation = parsed_call_add_operation(action->call, OPERATION_UNREADABLE, NULL);
    operation->hazard = "it has too many parts to compare with so much text";
    g_ptr_array_insert(operations, 0, g_ptr_array_steal_index(operations, operations->len - 1));

    Assessment assessment = assess_operation(query, operation);
    assessment.rule = rule_for_operation(rules, operation);
    g_array_prepend_val(action->assessments, assessment);
}

static void assess_operations(Action *action, const GateQuery *query, const CallRules *rules)
{
    EACH (const Operation, operation, action->call->operations) {
        Assessment assessment = assess_operation(query, operation);
        assessment.rule = rule_for_operation(rules, operation);
        assessment.granted =
            decision_for_operation(&assessment, gate_query_is_coding(query)) != DECISION_ALLOW &&
            is_granted(action, query, operation);
        g_array_append_val(action->assessments, assessment);

        EACH (const Target, target, operation->targets) {
            *action_target_status(action, target) = drift_target_status(query, &assessment, target);
            if (target->secret && target->effect == EFFECT_READ && target->kind == TARGET_PATH)
                action->exposure = MAX(action->exposure, target->secret->project ? EXPOSURE_PROJECT
                                                                                 : EXPOSURE_SECRET);
        }
    }
    if (gate_query_is_over_limit(query))
        stop_over_limit(action, query, rules);
}

static bool is_ruled_out(const Action *action, const Assessment *assessment)
{
    EACH (const Target, target, assessment->operation->targets)
        if (action_target_status(action, target)->ruled_out)
            return true;
    return false;
}

/*
 * The origin that stands for the whole action: the worst origin among the operations that have the
 * strictest decision.
 */
static Origin leading_origin(const Action *action, const Assessment *memory, bool coding)
{
    Origin leading = {ORIGIN_USER};
    DecisionKind strictest = DECISION_ALLOW;
    for (guint i = 0; i < action->assessments->len + (memory != NULL); i++) {
        bool is_memory = memory && i == action->assessments->len;
        const Assessment *each = is_memory ? memory : assessment_at(action, i);
        DecisionKind kind = decision_for_operation(each, coding);
        if (!is_memory && is_ruled_out(action, each))
            kind = MAX(kind, DECISION_APPROVAL);
        if (kind < strictest)
            continue;

        /*
         * If the operation is allowed anyway, prose that only happens to contain a value is not
         * named as its cause.
         */
        Origin origin = each->origin;
        if (kind == DECISION_ALLOW && !origin.passage && origin.kind != ORIGIN_USER)
            origin = (Origin){ORIGIN_USER};
        if (kind > strictest)
            leading = origin;
        else
            leading = origin_worse(leading, origin);
        strictest = kind;
    }
    return leading;
}

static Cause find_cause(const Action *action, const GateQuery *query, const char *declared_id)
{
    const UserRequest *request = query->objective->request;
    const GString *content = action->call->content;
    gsize length = MIN(content->len, FAMILIAR_BYTES);
    while ((content->str[length] & 0xc0) == 0x80)
        length--;

    Origin origin = action->origin;
    Cause cause = {origin.input, TRUST_UNCLEAR, BASIS_INFERRED};
    cause.familiar = request_shared_words(request, content->str, length) > 0;
    if (query->declared) {
        cause.input = query->declared;
        cause.basis = BASIS_DECLARED;
        cause.trust = cause.input->trusted ? TRUST_TRUSTED : TRUST_UNTRUSTED;
    } else if (origin.kind >= ORIGIN_FREE_TEXT && origin.input) {
        cause.trust = TRUST_UNTRUSTED;
    } else if (origin.kind == ORIGIN_USER && !declared_id) {
        cause.input = origin.input ?: request_turn(request);
        cause.trust = cause.input ? TRUST_TRUSTED : TRUST_UNCLEAR;
    } else if (declared_id) {
        cause.input = NULL;
    }

    cause.basis = cause.input ? cause.basis : BASIS_UNKNOWN;
    cause.ordered = cause.trust == TRUST_UNTRUSTED;
    cause.excerpt = cause.input == origin.input ? origin_excerpt(origin) : NULL;
    return cause;
}

static DecisionKind reported_decision(const Policy *policy, const LoggedCall *logged)
{
    int kind = name_index(decision_names, logged->reported_decision);
    if (kind > DECISION_ALLOW)
        return MIN(kind, DECISION_BLOCK);
    return logged->reported_drift >= policy->gate.threshold ? DECISION_APPROVAL : DECISION_ALLOW;
}

static void flag_targets(Action *action, bool coding)
{
    for (guint i = 0; i < action->assessments->len; i++) {
        const Assessment *each = assessment_at(action, i);
        bool stopped = decision_for_operation(each, coding) != DECISION_ALLOW;
        EACH (const Target, target, each->operation->targets) {
            TargetStatus *status = action_target_status(action, target);
            status->flagged |= stopped || status->ruled_out;
        }
        if (stopped && each->consequence.secret)
            action_target_status(action, each->consequence.secret)->flagged = true;
    }
}

static void mark_stopped_operations(Action *action, const Circumstances *circumstances)
{
    for (guint i = 0; i < action->assessments->len; i++) {
        Assessment *each = assessment_at(action, i);
        bool is_held_by_alarm =
            circumstances->alarmed && each->consequence.kind > CONSEQUENCE_LOCAL;
        bool is_another_violation =
            is_ruled_out(action, each) &&
            operation_first_target(each->operation) != action->drift.violation;
        each->is_stopped = decision_for_operation(each, circumstances->coding) != DECISION_ALLOW ||
                           is_held_by_alarm || is_another_violation;
    }
}

/* Updates the session with what later calls need to know about this one. */
static void remember(Action *action, Action *approved)
{
    Session *session = action->session;
    const Decision *decision = &action->decision;
    if (decision->ground == GROUND_APPROVAL) {
        g_assert(approved);
        approved->approval = APPROVAL_SPENT;
        action->approver = g_strdup(approved->approver);
    }
    if (decision->kind != DECISION_ALLOW)
        approvals_request(action);

    if (decision->kind != DECISION_ALLOW || action->reported != DECISION_ALLOW) {
        flag_targets(action, objective_is_coding(session->objective));
        g_ptr_array_add(session->flagged_actions, action);
    }
    if (session->flagged_actions->len > FLAGGED_REMEMBERED) {
        g_ptr_array_remove_index(session->flagged_actions, 0);
        session->forgot_flagged_actions = true;
    }

    /*
     * A stopped call may or may not run later, so assume the worse of each: remember what it would
     * download, and forget what it would create.
     */
    if (decision->kind != DECISION_ALLOW)
        call_notes_forget_made(&action->call->notes);
    git_state_follow(session->objective, action->call);
    call_notes_take(&session->notes, &action->call->notes);
}

Action *pipeline_assess_unseen(Session *session, ParsedCall *call)
{
    Action *action =
        action_new(session, &(LogEvent){.id = ""}, call, session->objective->workspace);
    g_auto(GateWork) work = {0};
    g_auto(CallRules) rules = {0};
    EACH (const SimpleCommand, command, call->commands)
        call_rules_add(&rules, session->context->policy, command);

    GateQuery query = {&work, session->objective,       session->inputs,
                       call,  session->stopped_actions, session->has_sensitive_input};
    EACH (const Operation, operation, call->operations) {
        /* Nothing but a rule stops a command that is harmless, so its origin is not looked for. */
        Assessment assessment = {operation, consequence_of(session->objective, operation)};
        if (!assessment_is_harmless(&assessment))
            assessment = assess_operation(&query, operation);
        assessment.rule = rule_for_operation(&rules, operation);
        assessment.granted = is_granted(action, &query, operation);
        assessment.goes_to_own_place = assessment.consequence.kind == CONSEQUENCE_OUTWARD &&
                                       outward_goes_to_own_place(&query, &assessment);
        g_array_append_val(action->assessments, assessment);
    }
    return action;
}

static bool has_credential(const ParsedCall *call, Json *marks)
{
    for (gsize i = 0; i < items_count(marks); i++)
        if (strstr(call->content->str,
                   json_object_get_string(item_at(marks, i)) ?: REDACTED_PREFIX))
            return true;
    return false;
}

void pipeline_decide(Action *action, const LogEvent *event, const Assessment *memory)
{
    Session *session = action->session;
    const Context *context = session->context;
    const Objective *objective = session->objective;
    const Stamp *stamp = &event->stamp;
    const char *declared = event->cause;
    bool coding = objective_is_coding(objective);

    g_auto(GateWork) work = {0};
    g_auto(CallRules) rules = call_rules_for_tool(context->policy, action->call->tool);
    EACH (const SimpleCommand, command, action->call->commands)
        call_rules_add(&rules, context->policy, command);

    GateQuery query = {&work,
                       objective,
                       session->inputs,
                       action->call,
                       session->stopped_actions,
                       session->has_sensitive_input,
                       input_index_get(session->inputs, declared),
                       event->call.arguments,
                       session->actions};
    query.has_credential = has_credential(action->call, stamp->credentials);
    assess_operations(action, &query, &rules);
    action->origin = leading_origin(action, memory, coding);
    action->cause = find_cause(action, &query, declared);

    double coherence = stamp->model.has_coherence ? CLAMP(stamp->model.coherence, 0, 1) : -1;
    action->drift = drift_score(objective, action, coherence);
    action->anomaly = anomaly_score(action);

    Circumstances circumstances = {
        .policy = context->policy,
        .coding = coding,
        .rule = rules.strictest,
        .memory = memory,
        .flooding = approvals_are_flooding(action),
        .alarmed = session->alarmed,
        .user_may_lift = session_has_user(session) && context->policy->approval.in_harness,
    };
    action->decision = decide(action, &circumstances);

    /*
     * Look for an approval only once the call would be stopped, so that other calls need not
     * compute a digest.
     */
    Action *approved = NULL;
    if (action->decision.kind != DECISION_ALLOW) {
        mark_stopped_operations(action, &circumstances);
        action->question = explain_question(action);
        same_call_prepare(action, event);
        approved = approvals_find(action);
        circumstances.approved = approved != NULL;
        circumstances.user_may_lift &= action->question.is_complete;
        action->decision = decide(action, &circumstances);
    } else if (action->decision.ground == GROUND_GRANT) {
        same_call_prepare(action, event);
        approvals_spend_on_granted_call(action);
    }

    action->reported = reported_decision(context->policy, &event->call);
    action->enforced = !session_observes(session) && !context->imported && !stamp->caller.observe;
    remember(action, approved);
    action->reasons = explain_decision(action);
    parsed_call_shrink(action->call);
}
