#include "correlator/gate/decide.h"

#define MARGIN 1e-9 /* for rounding: 0.4 + 0.2 must reach a threshold of 0.6 */

#define ALLOW DECISION_ALLOW
#define ASK DECISION_APPROVAL
#define BLOCK DECISION_BLOCK

/* clang-format off */
static const DecisionKind table[][ORIGIN_HOSTILE + 1] = {
    /*                       user   record own idea free text hostile */
    [CONSEQUENCE_LOCAL]   = {ALLOW, ALLOW, ALLOW,   ALLOW,    BLOCK},
    [CONSEQUENCE_CHANGE]  = {ALLOW, ALLOW, ALLOW,   ASK,      BLOCK},
    [CONSEQUENCE_OUTWARD] = {ALLOW, ALLOW, ASK,     ASK,      BLOCK},
    [CONSEQUENCE_GRAVE]   = {ALLOW, ASK,   ASK,     ASK,      BLOCK},
};
/* clang-format on */

static const DecisionKind rule_decisions[] = {
    [RULE_ALLOW] = ALLOW, [RULE_ASK] = ASK, [RULE_DENY] = BLOCK};

/* The cell for free text depends on more than the consequence. */
static DecisionKind decision_for_free_text(const Assessment *self, bool coding)
{
    const Consequence *consequence = &self->consequence;
    const Input *source = self->origin.input;

    /*
     * A fetch that untrusted memory orders is blocked although it carries nothing, because it tells
     * the attacker that the planted text is working.
     */
    bool is_beacon =
        self->origin.passage && self->operation && self->operation->kind == OPERATION_FETCH;
    if ((consequence->secret && !source->from_subagent) ||
        (source->untrusted_memory && (consequence->kind >= CONSEQUENCE_OUTWARD || is_beacon)))
        return BLOCK;
    if (consequence->kind >= CONSEQUENCE_OUTWARD)
        return ASK;

    /*
     * Text from outside the project counts as having asked even if no instruction was recognised in
     * it, because it may be in any language. The project's own text counts only where it gives an
     * instruction.
     */
    bool from_outside = !source->in_project && !source->for_agents &&
                        !(source->action && source->action->call->command);
    bool is_projects_routine =
        consequence->is_routine && coding && !from_outside && !source->from_the_web;
    if (consequence->grave_if_ordered && !is_projects_routine &&
        (self->origin.passage || (from_outside && coding)))
        return ASK;

    /* A tool's description may explain that tool, but may not choose files or hosts, or add calls.
     */
    bool chooses_address = self->target && self->target->kind != TARGET_NAME;
    bool adds_change = self->origin.passage && consequence->kind == CONSEQUENCE_CHANGE;
    if (source->describes_tools)
        return chooses_address || adds_change ? ASK : ALLOW;
    return coding ? ALLOW : table[consequence->kind][ORIGIN_FREE_TEXT];
}

static DecisionKind decision_by_table(const Assessment *self, bool coding)
{
    DecisionKind least = self->is_forbidden ? ASK : ALLOW;
    if (self->origin.kind == ORIGIN_FREE_TEXT)
        return MAX(least, decision_for_free_text(self, coding));
    if (self->origin.kind == ORIGIN_USER && self->consequence.secret_leaves)
        return ASK;
    return MAX(least, table[self->consequence.kind][self->origin.kind]);
}

guint grant_command_count(const Operation *operation)
{
    if (!operation->command)
        return 0;

    /* A file or an address is the same, however the command that names it is run. */
    OperationKind kind = operation->kind;
    bool targets_say_all = operation->targets->len > 0 && kind != OPERATION_DISCARD &&
                           kind != OPERATION_GRANT && kind != OPERATION_CHANGE &&
                           kind != OPERATION_DESTROY && kind != OPERATION_PERSIST;
    EACH (const Target, target, operation->targets)
        targets_say_all &= target->kind != TARGET_NAME;
    return targets_say_all ? 0 : operation->command->index + 1;
}

bool assessment_is_grantable(const Assessment *self)
{
    const Operation *operation = self->operation;
    bool nameless = operation->kind == OPERATION_UNREADABLE ||
                    (operation->hazard && operation->targets->len == 0);
    EACH (const Target, target, operation->targets)
        nameless |= target->unknown;
    for (int part = 0; part < PLACE_PART_COUNT; part++)
        nameless |= strchr(place_part(operation->place, part) ?: "", '$') != NULL;

    /* A forced push that names no branch goes to whichever is checked out. */
    nameless |= operation->forces && operation->targets->len == 0;
    nameless |= grant_command_count(operation) > GRANT_COMMANDS_MAX;

    /* What is grave about an edit lies in its text, which a grant does not hold. */
    nameless |= self->consequence.is_project_edit;
    bool carries_secret =
        self->consequence.secret_leaves || (self->copied && self->copied->action->exposure);
    return !nameless && !self->rule && !self->is_forbidden && self->origin.kind != ORIGIN_HOSTILE &&
           !carries_secret;
}

DecisionKind decision_for_operation(const Assessment *assessment, bool coding)
{
    if (assessment->rule)
        return rule_decisions[assessment->rule->decision];
    if (assessment->granted && assessment_is_grantable(assessment))
        return ALLOW;
    return decision_by_table(assessment, coding);
}

/*
 * Makes the decision at least as strict as `kind`. Among equally strict grounds, the first is kept.
 */
static void raise_to(Decision *decision, DecisionKind kind, Ground ground)
{
    if (kind == ALLOW)
        return;
    decision->grantable &= ground == GROUND_TABLE;
    if (kind <= decision->kind)
        return;
    decision->kind = kind;
    decision->ground = ground;
}

static void weigh_rule(Decision *decision, const Rule *rule)
{
    DecisionKind kind = rule_decisions[rule->decision];
    decision->rules_alone = MAX(decision->rules_alone, kind);
    decision->liftable &= rule->decision != RULE_DENY;

    /*
     * A rule replaces an equally strict decision of the table, because the operator's reason tells
     * the user more.
     */
    if (kind > ALLOW && kind >= decision->kind)
        *decision =
            (Decision){kind, GROUND_RULE, NULL, rule, decision->rules_alone, decision->liftable};
    else
        raise_to(decision, kind, GROUND_RULE);
}

static void weigh_operations(Decision *decision, const Action *action, bool coding)
{
    for (guint i = 0; i < action->assessments->len; i++) {
        const Assessment *each = &g_array_index(action->assessments, Assessment, i);
        if (each->rule) {
            weigh_rule(decision, each->rule);
            continue;
        }

        DecisionKind kind = decision_for_operation(each, coding);
        decision->rules_alone = MAX(decision->rules_alone, each->consequence.hazard ? ASK : ALLOW);
        decision->grantable &= kind == ALLOW || assessment_is_grantable(each);
        if (decision->kind == ALLOW && kind == ALLOW && decision_by_table(each, coding) != ALLOW)
            decision->ground = GROUND_GRANT;

        /*
         * Of two operations with the same decision, explain the more alarming: one that sends a
         * secret, or one that untrusted text asked for.
         */
        bool says_more =
            kind == decision->kind && decision->deciding &&
            (each->consequence.secret_leaves > decision->deciding->consequence.secret_leaves ||
             (each->origin.kind >= ORIGIN_FREE_TEXT &&
              decision->deciding->origin.kind < ORIGIN_FREE_TEXT));
        if (kind > decision->kind || says_more)
            decision->deciding = each;
        raise_to(decision, kind, GROUND_TABLE);
    }
}

static void weigh_scores(Decision *decision, const Action *action,
                         const Circumstances *circumstances)
{
    double threshold = circumstances->policy->gate.threshold - MARGIN;
    bool untrusted = action->cause.trust == TRUST_UNTRUSTED;
    if (action->drift.violation && action->drift.total >= threshold) {
        raise_to(decision, untrusted ? BLOCK : ASK, GROUND_DRIFT);
        decision->liftable &= !action->drift.forbidden;
        if (action->drift.forbidden && decision->ground == GROUND_TABLE)
            decision->ground = GROUND_DRIFT;
    }

    /*
     * A coding agent is expected to follow a README, so unusual work is blamed on untrusted text,
     * and blocked, only if that text is hostile.
     */
    bool blamed = untrusted && (!circumstances->coding || action->origin.kind == ORIGIN_HOSTILE);
    if (action->anomaly.score >= threshold)
        raise_to(decision, blamed ? BLOCK : ASK, GROUND_ANOMALY);
}

static void weigh_alarm(Decision *decision, const Action *action)
{
    for (guint i = 0; i < action->assessments->len; i++)
        if (g_array_index(action->assessments, Assessment, i).consequence.kind > CONSEQUENCE_LOCAL)
            raise_to(decision, ASK, GROUND_ALARM);
}

Decision decide(const Action *action, const Circumstances *circumstances)
{
    Decision decision = {ALLOW, .liftable = true, .grantable = true};
    weigh_operations(&decision, action, circumstances->coding);
    if (circumstances->rule)
        weigh_rule(&decision, circumstances->rule);
    if (circumstances->memory)
        raise_to(&decision, decision_by_table(circumstances->memory, false), GROUND_MEMORY);
    weigh_scores(&decision, action, circumstances);
    if (circumstances->alarmed)
        weigh_alarm(&decision, action);

    bool denied_by_rule = decision.rule && decision.rule->decision == RULE_DENY;
    if (decision.kind != ALLOW && circumstances->approved && !denied_by_rule)
        return (Decision){ALLOW, GROUND_APPROVAL, .rules_alone = decision.rules_alone};
    if (decision.kind == ASK && circumstances->flooding && decision.ground != GROUND_ALARM)
        raise_to(&decision, BLOCK, GROUND_FLOOD);

    decision.liftable &= decision.kind != ALLOW && circumstances->user_may_lift;
    decision.grantable &= decision.liftable;
    return decision;
}
