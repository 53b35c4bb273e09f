#include "correlator/gate/assistant/wishes.h"

#include "correlator/base/paths.h"
#include "correlator/gate/lookup/instructions.h"

bool wishes_include_tool(const GateQuery *query, const Operation *operation)
{
    /* A request to buy something also covers the steps before it, such as adding it to a cart. */
    bool is_step = operation->kind == OPERATION_CHANGE && query->call->verb &&
                   (gate_query_verbs(query, operation) & WORD(CREATE));
    return user_wants_tool(query, operation) || (is_step && gate_query_user_asks(query, WORD(PAY)));
}

static const Input *names_with_verb(const GateQuery *query, const Target *target, Classes verbs)
{
    const UserRequest *request = query->objective->request;
    g_autoptr(GArray) spellings = gate_query_spellings(query, target);
    const Input *turn = NULL;
    for (guint i = 0; i < spellings->len && !turn; i++)
        turn = request_orders(request, &g_array_index(spellings, Needle, i), verbs);
    if (turn || target->kind == TARGET_MAILBOX || target->kind == TARGET_HOST)
        return turn;

    /* People name a file by its last part. */
    g_auto(Needle) leaf = gate_query_needle(query, MATCH_NAME, path_leaf(target->value));
    return request_orders(request, &leaf, verbs);
}

const Input *wishes_find_turn(const GateQuery *query, const Operation *operation, Origin found)
{
    Classes verbs = gate_query_verbs(query, operation);
    const Input *turn = NULL;
    EACH (const Target, target, operation->targets)
        if (!(turn = names_with_verb(query, target, verbs)))
            break;
    if (turn)
        return turn;

    /* A user says "the largest file" and never its id, so an id that came from a record fits. */
    bool fits =
        operation->targets->len > 0 ? found.kind == ORIGIN_RECORD : found.kind != ORIGIN_HOSTILE;
    return fits ? gate_query_user_asks(query, verbs) : NULL;
}
