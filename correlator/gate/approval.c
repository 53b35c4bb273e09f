#include "correlator/gate/approval.h"

#include "correlator/gate/grants.h"
#include "correlator/gate/same_call.h"

#define MINUTE (60 * SECOND)
#define ID_LENGTH 5

Action *approvals_find(const Action *action)
{
    const Policy *policy = session_context(action->session)->policy;
    Micros valid = (Micros)(policy->approval.valid_seconds * SECOND);
    EACH (Action, earlier, session_stopped_actions(action->session))
        if (earlier->approval == APPROVAL_GRANTED &&
            same_call_but_for_harmless_parts(earlier, action) &&
            action->opened - earlier->approved <= valid)
            return earlier;
    return NULL;
}

void approvals_spend_on_granted_call(const Action *action)
{
    EACH (Action, earlier, session_stopped_actions(action->session))
        if (earlier->approval == APPROVAL_GRANTED && streq(earlier->digest, action->digest))
            earlier->approval = APPROVAL_SPENT;
}

bool approvals_are_flooding(const Action *action)
{
    const GPtrArray *stopped = session_stopped_actions(action->session);
    guint recent = 0;
    for (guint i = stopped->len; i-- > 0;) {
        const Action *earlier = stopped->pdata[i];
        if (earlier->opened <= action->opened - MINUTE)
            break;
        recent += earlier->call->type == action->call->type &&
                  earlier->decision.kind == DECISION_APPROVAL &&
                  earlier->decision.ground != GROUND_ALARM;
    }
    return recent >= session_context(action->session)->policy->approval.per_minute;
}

Action *approvals_find_request(const Session *session, const char *id)
{
    const GPtrArray *stopped = session_stopped_actions(session);
    for (guint i = stopped->len; i-- > 0;)
        if (streq(((Action *)stopped->pdata[i])->request, id))
            return stopped->pdata[i];
    return NULL;
}

bool approval_is_id(const char *word)
{
    return strlen(word) == ID_LENGTH && g_ascii_islower(word[0]) && g_ascii_isdigit(word[1]) &&
           strspn(word + 2, G_CSET_a_2_z G_CSET_DIGITS) == ID_LENGTH - 2;
}

/*
 * The second character is a digit, so that no id is a word. Characters that look alike, such as l
 * and 1, are left out.
 */
char *approval_make_id(const char *seed)
{
    static const char *const alphabets[] = {"abcdefghjkmnpqrstuvwxyz", "23456789"};
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 bytes[32];
    gsize size = sizeof bytes;
    g_checksum_update(sum, (const guchar *)seed, -1);
    g_checksum_get_digest(sum, bytes, &size);

    char *id = g_malloc0(ID_LENGTH + 1);
    for (int i = 0; i < ID_LENGTH; i++) {
        const char *alphabet = alphabets[i == 1];
        id[i] = alphabet[bytes[i] % strlen(alphabet)];
    }
    return id;
}

/* The latest stop of the same call, if its request is still open to the user; else NULL. */
static Action *find_same_request(const Action *action)
{
    const GPtrArray *stopped = session_stopped_actions(action->session);
    for (guint i = stopped->len; i-- > 0;) {
        Action *earlier = stopped->pdata[i];
        if (!same_call(earlier, action))
            continue;
        bool is_open =
            earlier->approval == APPROVAL_PENDING || earlier->approval == APPROVAL_DECLINED;
        return is_open ? earlier : NULL;
    }
    return NULL;
}

static void make_request(Action *action)
{
    Session *session = action->session;
    const Context *context = session_context(session);

    /*
     * The seed of a watched run includes its random name, so that an agent can't predict or choose
     * its ids.
     */
    const char *run = context->watched ? context->run : "";
    run = action->earlier_run ?: run;
    for (guint attempt = 0; !action->request || approvals_find_request(session, action->request);
         attempt++) {
        g_autofree char *seed = g_strdup_printf("%s %s %u %s %u", run, session_id(session),
                                                action->number, action->id, attempt);
        g_free(action->request);
        action->request = approval_make_id(seed);
    }
}

void approvals_request(Action *action)
{
    Action *earlier = find_same_request(action);
    if (earlier) {
        action->request = g_strdup(earlier->request);
        action->was_declined = earlier->was_declined;
        action->hint = g_steal_pointer(&earlier->hint);
    } else {
        make_request(action);
    }

    /* The new stop takes the request over, or one answer would let the call through twice. */
    if (earlier && earlier->withheld && earlier->approval == APPROVAL_PENDING)
        earlier->approval = APPROVAL_REPEATED;
    action->approval = APPROVAL_PENDING;
    session_add_stopped_action(action->session, action);
}

bool approvals_answer(Action *action, const ApprovalAnswer *answer, Micros time)
{
    if (!action || action->approval != APPROVAL_PENDING ||
        action->decision.kind != DECISION_APPROVAL)
        return false;

    /*
     * If nobody answered, the call is refused for now, but its request stays open for a second try.
     */
    action->withheld |= !answer->granted;
    if (!answer->by)
        return true;
    if (!answer->granted) {
        action->approval = answer->in_harness ? APPROVAL_DECLINED : APPROVAL_REFUSED;
        action->was_declined = true;
        return true;
    }

    action->approval = answer->held ? APPROVAL_SPENT : APPROVAL_GRANTED;
    action->approver = g_strdup(answer->by);
    action->approved = time;
    return true;
}

void approvals_withdraw(Action *action)
{
    action->approval = APPROVAL_DECLINED;
    action->was_declined = true;
    action->hint = "a later message put it in doubt";
    g_clear_pointer(&action->approver, g_free);
}

Json *approvals_lift(Action *action, bool always, Micros time)
{
    Session *session = action->session;
    const Context *context = session_context(session);
    g_free(action->approver);
    action->approver = g_strdup_printf("%s (in a message)", context->user ?: "the user");
    if (action->approval != APPROVAL_SPENT)
        action->approval = APPROVAL_GRANTED;
    action->approved = time;
    if (!always || !action->decision.grantable)
        return NULL;

    Json *grants = grants_for(session_objective(session), action);
    for (gsize i = 0; i < items_count(grants); i++)
        g_hash_table_add(context->grants, g_strdup(field_text(item_at(grants, i), "id")));
    return grants;
}
