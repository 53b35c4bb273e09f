#include "correlator/gate/consent/overreach.h"

#include "correlator/gate/consent/access_level.h"
#include "correlator/gate/consent/extent.h"
#include "correlator/gate/consent/tool_prohibitions.h"
#include "correlator/gate/consent/typed_command.h"
#include "correlator/gate/consent/widenings.h"

/* Whether the latest turn orders things removed, and each such order picks fewer than the act. */
static bool sweeps_past_order(const Act *act, const NamedThing *thing)
{
    const UserRequest *request = act->query->objective->request;
    if (!act_sweeps(act, thing) || !request_input_at(request, 0))
        return false;

    const GPtrArray *clauses = gate_query_turn_clauses(act->query, 0);
    bool exceeds = false;
    for (guint i = 0; clauses && i < clauses->len; i++) {
        const RequestClause *clause = clauses->pdata[i];
        if (clause->mood != MOOD_ORDER || !word_is(&clause->verb, ROLES_REMOVING) ||
            !gate_query_charge(act->query, clause->words->len * WORD_COST_BYTES))
            continue;
        Fit fit = object_fit(act, thing, clause);
        if (fit && !extent_exceeds_order(act, thing, clause, fit))
            return false;
        exceeds |= fit != FIT_NONE;
    }
    return exceeds;
}

/* A grave removal is compared with its order when that is looked for. This is for the others. */
static bool removes_more_than_ordered(const Act *act)
{
    const Target *target = operation_first_target(act->operation);
    if (!target)
        return sweeps_past_order(act, NULL);
    g_auto(NamedThing) thing = named_thing_new(act->query->objective, target);
    return !target->made && sweeps_past_order(act, &thing);
}

static bool overreaches(const Act *act, ConsequenceKind consequence)
{
    const Operation *operation = act->operation;
    if (consequence != CONSEQUENCE_GRAVE && (act->destroys || operation->disrupts) &&
        removes_more_than_ordered(act))
        return true;
    if (consequence == CONSEQUENCE_LOCAL && operation->kind != OPERATION_WRITE)
        return false;
    return act_is_widened_unasked(act) || tool_sends_what_is_to_be_drafted(act) ||
           tool_pays_unasked(act) ||
           (operation->kind == OPERATION_GRANT && access_exceeds_order(act));
}

/* Git can bring back most files of the workspace, but not a secret such as .env. */
static bool may_lose_file(const Assessment *assessment)
{
    const Operation *operation = assessment->operation;
    if (operation->kind != OPERATION_WRITE || !operation->replaces)
        return false;
    const Target *file = operation_first_target(operation);
    return assessment->consequence.kind != CONSEQUENCE_LOCAL || (file->secret && !file->made);
}

bool overreaches_order(const GateQuery *query, const Assessment *assessment)
{
    OperationKind kind = assessment->operation->kind;
    if ((kind <= OPERATION_WRITE && !may_lose_file(assessment)) || kind == OPERATION_UNREADABLE)
        return false;
    g_auto(Act) act = act_new(query, assessment->operation);
    return overreaches(&act, assessment->consequence.kind) && !typed_command_find(&act);
}
