#include "correlator/gate/consent/mentions.h"

#include "correlator/base/paths.h"
#include "correlator/gate/consequence/files.h"

static bool has_target(const Operation *operation, const Target *target)
{
    EACH (const Target, own, operation->targets)
        if (target && streq(own->value, target->value))
            return true;
    return !target && operation->targets->len == 0;
}

const Action *find_unapproved_stop(const GateQuery *query, const Operation *operation,
                                   const Target *target)
{
    const Action *first = NULL;
    EACH (const Action, earlier, query->stopped) {
        if (!gate_query_charge(query, earlier->call->targets->len + earlier->assessments->len))
            break;
        for (guint i = 0; i < earlier->assessments->len; i++) {
            const Assessment *each = &g_array_index(earlier->assessments, Assessment, i);
            if (each->is_stopped && each->origin.kind != ORIGIN_USER &&
                each->operation->kind == operation->kind && has_target(each->operation, target))
                first = earlier->approver ? NULL : first ?: earlier;
        }
    }
    return first;
}

static const Input *earlier_of(const Input *one, const Input *other)
{
    return !one || (other && other->number < one->number) ? other : one;
}

/* The first turn that has the target in the user's own words, or a host or folder that covers it.
 */
static const Input *first_naming(const GateQuery *query, const Target *target)
{
    const Objective *objective = query->objective;
    const Input *first = NULL;
    g_autoptr(GArray) spellings = gate_query_spellings(query, target);
    for (guint i = 0; i < spellings->len; i++)
        first = earlier_of(
            first, request_first_names(objective->request, &g_array_index(spellings, Needle, i)));

    bool is_host = target->kind == TARGET_HOST;
    const char *domain = is_host ? host_registered_domain(target->value) : NULL;
    EACH (const char, named,
          is_host ? request_hosts(objective->request) : request_paths(objective->request)) {
        g_autofree char *folder =
            is_host ? NULL : path_resolve(named, objective->workspace, objective->context->home);
        if (!gate_query_charge(query, strlen(named)) ||
            !(is_host ? host_within(named, domain) : path_within(target->value, folder)))
            continue;
        g_auto(Needle) needle = gate_query_needle(query, is_host ? MATCH_URL : MATCH_PATH, named);
        first = earlier_of(first, request_first_names(objective->request, &needle));
    }
    return first;
}

bool is_unasked_own_file(const GateQuery *query, const Operation *operation, const Target *file)
{
    const Objective *objective = query->objective;
    if (!operation->command || file->kind != TARGET_PATH || !is_users_own(objective, file) ||
        objective_is_work_place(objective, file->value))
        return false;
    const char *leaf = path_leaf(file->value);
    return !gate_query_named_by(query, file) &&
           !request_shared_words(objective->request, leaf, strcspn(leaf, "."));
}

const Input *user_chose(const GateQuery *query, const Operation *operation, const Target *target,
                        Origin found)
{
    const Input *turn = gate_query_named_by(query, target);
    if (!turn)
        return NULL;

    const Action *stop = find_unapproved_stop(query, operation, target);
    bool coding = objective_is_coding(query->objective);
    if (!stop && !coding)
        return turn;

    const Input *first = first_naming(query, target);
    bool text_asked_first = coding && found.passage && first && found.input->number < first->number;
    return first && !text_asked_first && (!stop || first->number <= stop->inputs_before) ? turn
                                                                                         : NULL;
}
