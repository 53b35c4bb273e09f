#include "correlator/gate/agreement.h"

#include "correlator/gate/approval.h"

static bool is_liftable(const Action *action)
{
    /* The user can't overrule an operator who has refused the call. */
    return action && action->decision.liftable && action->approval != APPROVAL_REFUSED;
}

/* The latest stop of each call that has been stopped since the user last spoke, and is unanswered.
 */
static GPtrArray *find_open_requests(const Session *session)
{
    GPtrArray *open = g_ptr_array_new();
    const GPtrArray *stopped = session_stopped_actions(session);
    for (guint i = stopped->len; i-- > 0 && session_acted_since_turn(session, stopped->pdata[i]);) {
        Action *action = stopped->pdata[i];
        bool is_answered =
            action->approval == APPROVAL_SPENT || action->approval == APPROVAL_GRANTED;
        if (!is_answered && approvals_find_request(session, action->request) == action)
            g_ptr_array_add(open, action);
    }
    return open;
}

static bool was_ordered_by_text(const Action *action)
{
    for (guint i = 0; i < action->assessments->len; i++) {
        const Assessment *each = &g_array_index(action->assessments, Assessment, i);
        if (each->is_stopped && each->origin.kind >= ORIGIN_FREE_TEXT)
            return true;
    }
    return action->origin.kind >= ORIGIN_FREE_TEXT;
}

/* Why a yes without the id does not do for the latest open request; NULL if it does. */
static const char *reason_to_need_id(const Session *session, const GPtrArray *open,
                                     const UserReply *reply)
{
    const Action *action = open->pdata[0];
    if (open->len > 1)
        return "several calls are waiting";
    if (action->was_declined)
        return "the call was declined before";
    if (was_ordered_by_text(action))
        return "the call comes from a text that is not the user's";
    if (session_awaits_answers(session))
        return "it answers another question";
    if (user_reply_only_acknowledges(reply))
        return "it may only mean to go on without the call";
    return reply->says_always ? "`always` needs the id" : NULL;
}

GPtrArray *agreement_find_calls(const Session *session, const UserReply *reply)
{
    GPtrArray *calls = g_ptr_array_new();
    EACH (const char, id, reply->ids) {
        /* An approval is used once. After that, only `always allow` has anything to add. */
        Action *action = approvals_find_request(session, id);
        if (is_liftable(action) && (action->approval != APPROVAL_SPENT || reply->says_always) &&
            user_reply_agrees_to(reply, action))
            g_ptr_array_add(calls, action);
    }
    if (reply->ids->len > 0)
        return calls;

    g_autoptr(GPtrArray) open = find_open_requests(session);
    if (open->len > 0 && is_liftable(open->pdata[0]) && !reason_to_need_id(session, open, reply) &&
        user_reply_agrees_to(reply, open->pdata[0]))
        g_ptr_array_add(calls, open->pdata[0]);
    return calls;
}

char *agreement_give_hint(const Session *session, const UserReply *reply)
{
    g_autoptr(GPtrArray) open = find_open_requests(session);
    Action *action = reply->ids->len ? approvals_find_request(session, reply->ids->pdata[0]) : NULL;
    bool has_wrong_id = reply->ids->len > 0 && !action;
    action = action ?: open->len > 0 ? open->pdata[0] : NULL;
    if (!is_liftable(action) || action->approval == APPROVAL_SPENT)
        return NULL;

    bool agrees = user_reply_agrees_to(reply, action);
    bool leans_to_yes = reply->opens_with_yes && (reply->has_firm_yes || !reply->hesitates);
    bool is_near =
        reply->ids->len > 0 || agrees || (leans_to_yes && !session_awaits_answers(session));
    if (!is_near)
        return NULL;

    if (has_wrong_id)
        action->hint = "no call has that id";
    else
        action->hint = agrees ? reason_to_need_id(session, open, reply) : "it says more than yes";
    if (!action->hint)
        return NULL;
    return g_strdup_printf("Sidelight did not take that as an approval, since %s. To let the call "
                           "run once, reply with just: allow %s",
                           action->hint, action->request);
}
