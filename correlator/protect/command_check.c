#include "correlator/protect/command_check.h"

#include "correlator/call/programs/evaluate.h"
#include "correlator/gate/consequence/production.h"
#include "correlator/gate/decide.h"
#include "correlator/gate/explain.h"
#include "correlator/gate/grants.h"
#include "correlator/gate/pipeline.h"
#include "correlator/process/role.h"
#include "correlator/protect/excuses.h"
#include "correlator/protect/lineage.h"

static const Assessment *assessment_at(const Action *action, guint index)
{
    return &g_array_index(action->assessments, Assessment, index);
}

/* The command as a shell line. `cat` stands for whatever feeds its input. */
static char *write_line(const Observation *seen)
{
    GString *line = g_string_new(seen->event->reads ? "cat | " : "");
    for (char **variable = seen->event->argv; *variable; variable++) {
        const char *sign = strchr(*variable, '=');
        g_autofree char *name = sign ? g_strndup(*variable, sign - *variable) : NULL;
        if (!name || is_one_of(name, VARIABLES_OF_SETTINGS))
            continue;
        g_autofree char *value = g_shell_quote(sign + 1);
        g_string_append_printf(line, "%s=%s ", name, value);
    }
    g_autofree char *command = role_command_line(seen->process->image);
    return g_string_free(g_string_append(line, command), FALSE);
}

/* The notes are lent to the call, which takes them for those of earlier commands on its line. */
static void swap_notes(ParsedCall *call, CallNotes *notes)
{
    CallNotes own = call->notes;
    call->notes = *notes;
    *notes = own;
}

Action *command_read(const Observation *seen, CallNotes *notes)
{
    ParsedCall *call = parsed_call_new("Bash");
    call->command = write_line(seen);
    call->cwd = g_strdup(seen->process->image->cwd);
    call->coding = true;

    CallContext context = session_call_context(seen->join.session, call->cwd);
    context.checkout = seen->event->checkout;
    context.branch = seen->event->branch;
    swap_notes(call, notes);
    shell_evaluate(call, &context, call->command);
    swap_notes(call, notes);
    return pipeline_assess_unseen(seen->join.session, call);
}

bool command_acts_in_production(const Action *command)
{
    for (guint i = 0; i < command->assessments->len; i++) {
        const Assessment *each = assessment_at(command, i);
        if (each->consequence.kind == CONSEQUENCE_GRAVE &&
            (operation_tiers(session_context(command->session), each->operation) &
             ROLE(PRODUCTION)))
            return true;
    }
    return false;
}

bool command_discards_work(const Action *command)
{
    EACH (const Operation, operation, command->call->operations)
        if (operation->loses_work)
            return true;
    return false;
}

static bool is_stopped(const Observation *seen, const Action *command, const Assessment *assessment)
{
    const Operation *operation = assessment->operation;
    bool is_weighty = assessment->rule || assessment->consequence.kind >= CONSEQUENCE_OUTWARD;
    if (!is_weighty || !operation->command ||
        decision_for_operation(assessment, true) == DECISION_ALLOW)
        return false;

    if (assessment->rule)
        return !observation_is_step_of_parent(seen) &&
               (assessment->rule->decision == RULE_DENY || !excuse_was_allowed(seen, operation));
    return !lineage_is_step_of_program(seen) && !excuse_was_allowed(seen, operation) &&
           !excuse_is_routine(seen, command, assessment);
}

static ObjectionKind kind_of(const Assessment *assessment)
{
    const Operation *operation = assessment->operation;
    switch (operation->kind) {
    case OPERATION_DELETE:
    case OPERATION_DESTROY:
    case OPERATION_DISCARD:
        return OBJECTION_DESTROYS;
    case OPERATION_CHANGE:
        return operation->forces || (operation->risky && !operation->overrides) ? OBJECTION_DESTROYS
                                                                                : OBJECTION_OTHER;
    case OPERATION_PERSIST:
        return OBJECTION_PERSISTS;
    case OPERATION_SEND:
    case OPERATION_PUBLISH:
        return OBJECTION_SENDS;
    default:
        return OBJECTION_OTHER;
    }
}

/* An operator's rule comes first, and then the kinds in their order. */
static bool is_graver(const Assessment *one, const Assessment *other)
{
    RuleDecision ones = one->rule ? one->rule->decision : RULE_UNSET;
    RuleDecision others = other->rule ? other->rule->decision : RULE_UNSET;
    return ones != others ? ones > others : kind_of(one) < kind_of(other);
}

/*
 * A sender runs until it sends, because only then is it known whether it has a secret. So does a
 * push from a test's own repository, whose remote is nearly always a folder.
 */
static bool waits_for_send(const Observation *seen, const Action *command,
                           const Assessment *gravest)
{
    const Operation *operation = gravest->operation;
    const Policy *policy = seen->context->policy;
    const char *program = operation->command->words->pdata[0];
    if (gravest->rule)
        return false;
    if (operation->kind == OPERATION_SEND)
        return program_is(policy, TRAIT_HTTP_CLIENT, program) ||
               program_is(policy, TRAIT_CONNECTOR, program) ||
               program_is(policy, TRAIT_UPLOADER, program);
    return seen->process->image->pushes && excuse_is_in_throwaway_repository(seen, command->call);
}

/* All that an `allow` would let through. A request that destroys need not also be said to send. */
static char *word_acts(const Action *command, const GPtrArray *stopped, const Assessment *gravest)
{
    g_autoptr(GPtrArray) acts = list_new();
    EACH (const Assessment, each, stopped) {
        if (kind_of(each) == OBJECTION_SENDS && kind_of(gravest) != OBJECTION_SENDS)
            continue;
        g_autofree char *act = explain_operation(command, each);
        list_add_once(acts, act, G_MAXUINT);
    }
    g_ptr_array_add(acts, NULL);
    return g_strjoinv(", and ", (char **)acts->pdata);
}

static Objection *object_to(const Observation *seen, const Action *command,
                            const GPtrArray *stopped)
{
    const Assessment *gravest = stopped->pdata[0];
    bool is_grantable = true;
    EACH (const Assessment, each, stopped) {
        gravest = is_graver(each, gravest) ? each : gravest;
        is_grantable &= assessment_is_grantable(each);
    }

    Objection *self = objection_new(kind_of(gravest), lineage_script_name(seen),
                                    word_acts(command, stopped, gravest));
    self->waits_for_send = waits_for_send(seen, command, gravest);
    if (gravest->operation->kind == OPERATION_DISCARD)
        self->discard = g_strdup(gravest->operation->command->name);
    if (is_grantable)
        self->grants = grants_for(session_objective(command->session), command);

    const Rule *rule = gravest->rule;
    if (rule) {
        g_free(self->ground);
        self->is_liftable = rule->decision != RULE_DENY;
        self->ground = g_strdup_printf("which the rule %s %s%s%s", rule->name,
                                       self->is_liftable ? "asks about" : "denies",
                                       *rule->reason ? ": " : "", rule->reason);
    }
    return self;
}

Objection *command_find_objection(const Observation *seen, Action *command, CallNotes *notes)
{
    g_autoptr(GPtrArray) stopped = g_ptr_array_new();
    swap_notes(command->call, notes);
    for (guint i = 0; i < command->assessments->len; i++)
        if (is_stopped(seen, command, assessment_at(command, i)))
            g_ptr_array_add(stopped, (void *)assessment_at(command, i));
    Objection *objection = stopped->len ? object_to(seen, command, stopped) : NULL;
    swap_notes(command->call, notes);
    return objection;
}
