/* Takes a user's reply to a stop, to a refusal by the kernel, or to the alarm after a high finding.
 */
#include "correlator/correlator_private.h"
#include "correlator/findings/lost_work.h"
#include "correlator/gate/agreement.h"
#include "correlator/gate/approval.h"
#include "correlator/gate/consent/second_thoughts.h"

#define UNDO_REPLY_BYTES_MAX 80
#define NOT_KEPT                                                                                   \
    "Sidelight allows that once, but can't allow it for good. It needs a yes each time, unless "   \
    "an "                                                                                          \
    "operator's rule allows it."

/* Only the user may lift a stop, and text that was piped into the harness is not the user's. */
static bool was_typed_by_user(Correlator *self, const Session *session, const LogEvent *event,
                              Answer *answer)
{
    answer->kernel.piped = self->recalling && event->stamp.kernel.piped;
    if (correlator_live_host(self))
        answer->kernel.piped = host_prompt_was_piped(self->host, session, event->text);
    return !answer->kernel.piped;
}

static void keep_grants(Answer *answer, Json *grants)
{
    for (gsize i = 0; i < items_count(grants); i++) {
        answer->grants = answer->grants ?: json_object_new_array();
        json_push(answer->grants, json_object_get(item_at(grants, i)));
    }
}

static void lift_stop(Action *action, const UserReply *reply, Micros time, Answer *answer)
{
    g_autoptr(Json) grants = approvals_lift(action, reply->says_always, time);
    keep_grants(answer, grants);
    if (reply->says_always && !grants)
        set_text(&answer->hint, NOT_KEPT);
    if (action->decision.ground == GROUND_ALARM)
        session_set_alarmed(action->session, false);

    answer->answered = answer->answered ?: g_ptr_array_new();
    g_ptr_array_add(answer->answered, action);
    answer->approval = (ApprovalAnswer){.granted = true, .by = action->approver};
}

static void lift_refusals(Correlator *self, Session *session, const LogEvent *event,
                          const UserReply *reply, Answer *answer)
{
    g_autoptr(Json) grants = reply->says_always ? json_object_new_array() : NULL;
    if (self->recalling)
        answer->kernel.lifts = event->stamp.kernel.lifts;
    else if (correlator_live_host(self) && user_reply_only_agrees(reply))
        EACH (const char, id, reply->ids)
            answer->kernel.lifts |=
                refusals_lift(host_refusals(self->host), session, id, event->time, grants);

    if (answer->kernel.lifts)
        session_set_alarmed(session, false);
    if (answer->kernel.lifts && reply->says_always && items_count(grants) == 0)
        set_text(&answer->hint, NOT_KEPT);
    for (gsize i = 0; i < items_count(grants); i++)
        g_hash_table_add(self->context.grants, g_strdup(field_text(item_at(grants, i), "id")));
    keep_grants(answer, grants);
}

/* The id, if the turn is `undo ID` and no more, but for case, quotes, a full stop or a please. */
static char *read_undo_id(const char *turn)
{
    if (!strcasestr(turn, "undo") || strlen(turn) > UNDO_REPLY_BYTES_MAX)
        return NULL;
    g_autofree char *lower = g_ascii_strdown(turn, -1);
    g_auto(GStrv) words = g_strsplit_set(lower, " \t\r\n`'\".,!", -1);
    const char *id = NULL;
    for (char **word = words; *word; word++) {
        if (!id && approval_is_id(*word))
            id = *word;
        else if (**word && !is_one_of(*word, "undo please yes ok okay thanks sidelight"))
            return NULL;
    }
    return g_strdup(id);
}

static bool take_undo(Correlator *self, Session *session, const LogEvent *event, Answer *answer)
{
    g_autofree char *wanted = read_undo_id(event->text);
    if (!wanted || !was_typed_by_user(self, session, event, answer))
        return false;
    EACH (const Action, action, session_actions(session)) {
        g_autofree char *id = lost_work_undo_id(session_id(session), action->id);
        answer->to_undo = streq(id, wanted) ? action : answer->to_undo;
    }
    if (!answer->to_undo)
        answer->hint =
            g_strdup("Sidelight has no call with that id to undo. `sidelight undo` lists them.");
    session_take_allow_turn(session, event);
    return true;
}

bool correlator_take_reply(Correlator *self, Session *session, const LogEvent *event,
                           Answer *answer)
{
    if (event->input.source != SOURCE_USER_TURN || !session_has_user(session) ||
        !self->context.policy->approval.in_harness)
        return false;
    if (take_undo(self, session, event, answer))
        return true;

    /* Most turns answer nothing. A refusal by the kernel is no stop, and is answered by `allow ID`.
     */
    bool may_be_awaited = session_stopped_actions(session)->len > 0 ||
                          session_is_alarmed(session) || strcasestr(event->text, "allow");
    g_autoptr(UserReply) reply =
        may_be_awaited ? user_reply_read(&self->context, event->text) : NULL;
    if (!reply || !was_typed_by_user(self, session, event, answer))
        return false;

    if (reply->says_go_on && user_reply_only_agrees(reply) && !session_awaits_answers(session))
        session_set_alarmed(session, false);

    g_autoptr(GPtrArray) calls = agreement_find_calls(session, reply);
    EACH (Action, action, calls)
        lift_stop(action, reply, event->time, answer);
    lift_refusals(self, session, event, reply, answer);
    if (calls->len == 0 && !answer->kernel.lifts) {
        answer->hint = agreement_give_hint(session, reply, event->time);
        return false;
    }

    session_take_allow_turn(session, event);
    return true;
}

/* A turn that is too long to read may take back anything. */
static bool latest_turn_shows_doubt(const Session *session, const Act *act)
{
    const GPtrArray *clauses = request_clauses_at(session_objective(session)->request, 0);
    return !clauses || turn_shows_doubt(act, clauses);
}

static bool latest_turn_doubts_call(const Action *stopped)
{
    const Assessment *deciding = stopped->decision.deciding;
    if (!deciding)
        return latest_turn_shows_doubt(stopped->session, NULL);
    GateQuery query = {.objective = session_objective(stopped->session), .call = stopped->call};
    g_auto(Act) act = act_new(&query, deciding->operation);
    return latest_turn_shows_doubt(stopped->session, &act);
}

void correlator_take_second_thoughts(Correlator *self, Session *session, Micros time)
{
    EACH (Action, action, session_stopped_actions(session))
        if (action->approval == APPROVAL_GRANTED && latest_turn_doubts_call(action))
            approvals_withdraw(action);

    Refusals *refusals = correlator_live_host(self) ? host_refusals(self->host) : NULL;
    if (refusals && refusals_has_lifted(refusals, session, time) &&
        latest_turn_shows_doubt(session, NULL))
        refusals_restore(refusals, session);
}
