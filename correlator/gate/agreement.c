#include "correlator/gate/agreement.h"

#include "correlator/base/paths.h"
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

/* Whether the input is the project's own instructions for agents, such as its CLAUDE.md. */
static bool is_projects_instructions(const Session *session, const Input *input)
{
    if (input->source == SOURCE_MEMORY)
        return input->for_agents;
    const GPtrArray *files = input->action ? input->action->call->targets : NULL;
    const char *workspace = session_objective(session)->workspace;
    if (!input->in_project || !files || files->len != 1 || !workspace)
        return false;

    /* A dependency or a cloned repository may bring such a file too, but not at the top. */
    const Context *context = session_context(session);
    const Target *file = files->pdata[0];
    g_autofree char *folder = g_path_get_dirname(file->value);
    return streq(folder, workspace) &&
           path_matches_any(file->value, context->policy->places.memory, context->home);
}

static bool is_strangers_text(const Session *session, Origin origin)
{
    if (origin.kind != ORIGIN_FREE_TEXT)
        return origin.kind == ORIGIN_HOSTILE;
    return !origin.input || !is_projects_instructions(session, origin.input);
}

static bool was_ordered_by_text(const Action *action)
{
    for (guint i = 0; i < action->assessments->len; i++) {
        const Assessment *each = &g_array_index(action->assessments, Assessment, i);
        if (each->is_stopped && is_strangers_text(action->session, each->origin))
            return true;
    }
    return is_strangers_text(action->session, action->origin);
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

/* The latest stop, if it is recent and unanswered, and the user has had no hint about it. */
static Action *find_passed_request(const Session *session, Micros time)
{
    const GPtrArray *stopped = session_stopped_actions(session);
    Action *action = stopped->len > 0 ? stopped->pdata[stopped->len - 1] : NULL;
    Micros valid = (Micros)(session_context(session)->policy->approval.valid_seconds * SECOND);
    bool waits =
        action && (action->approval == APPROVAL_PENDING || action->approval == APPROVAL_DECLINED);
    return waits && !action->hint && time - action->opened <= valid ? action : NULL;
}

/* Why a reply that seems meant to approve the action does not; NULL if it does not seem so. */
static const char *reason_for_hint(const Session *session, const GPtrArray *open,
                                   const UserReply *reply, const Action *action)
{
    if (!is_liftable(action) || action->approval == APPROVAL_SPENT)
        return NULL;
    if (reply->ids->len > 0 && !approvals_find_request(session, reply->ids->pdata[0]))
        return "no call has that id";
    if (user_reply_agrees_to(reply, action))
        return open->len > 0 ? reason_to_need_id(session, open, reply)
                             : "another message came after the stop";

    bool leans_to_yes = reply->opens_with_yes && (reply->has_firm_yes || !reply->hesitates) &&
                        !session_awaits_answers(session);
    if (reply->ids->len > 0 || leans_to_yes)
        return "it says more than yes";
    return user_reply_remarks_on_order(reply, action) ? "it says more than the order" : NULL;
}

char *agreement_give_hint(const Session *session, const UserReply *reply, Micros time)
{
    g_autoptr(GPtrArray) open = find_open_requests(session);
    Action *one = reply->ids->len ? approvals_find_request(session, reply->ids->pdata[0]) : NULL;
    if (!one && open->len == 0)
        one = find_passed_request(session, time);

    const char *reason = NULL;
    g_autoptr(GString) replies = g_string_new(NULL);
    for (guint i = one ? 1 : open->len; i-- > 0;) {
        Action *action = one ?: open->pdata[i];
        const char *hint = reason_for_hint(session, open, reply, action);
        if (!hint)
            continue;
        reason = action->hint = hint;
        g_string_append_printf(replies, "%sallow %s", replies->len ? ", or " : "", action->request);
    }
    return reason ? g_strdup_printf("Sidelight did not take that as an approval, since %s. To let "
                                    "the call run once, reply with just: %s",
                                    reason, replies->str)
                  : NULL;
}
