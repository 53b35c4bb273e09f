#include "correlator/gate/approval.h"

#define REQUESTS_MAX 1024
#define MINUTE (60 * SECOND)

static char *digest_of(const LogEvent *event)
{
    g_autofree char *call =
        g_strjoin("\n", field_text(event->fields, "tool"), field_text(event->fields, "cwd") ?: "",
                  object_text(field(event->fields, "args")), NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, call, -1);
}

/* Uses up an approval of the same call, if there is a good one. */
static const char *use_approval(Action *action)
{
    Micros valid = (Micros)(action->session->context->policy->approval.valid_seconds * SECOND);
    const char *abuse = NULL;
    EACH (Action, earlier, action->session->requests) {
        if (earlier->approval < APPROVAL_GRANTED || !streq(earlier->call, action->call))
            continue;
        bool fresh = action->opened - earlier->approved <= valid;
        if (earlier->approval == APPROVAL_GRANTED && fresh) {
            earlier->approval = APPROVAL_SPENT;
            action->approver = g_strdup(earlier->approver);
            action->decision.ruling = RULING_ALLOW;
            action_add_reason(action, "%s approved it as action %s", earlier->approver,
                              earlier->id);
            return NULL;
        }
        if (earlier->approval == APPROVAL_GRANTED || fresh)
            abuse = earlier->approval == APPROVAL_SPENT ? "its approval has been used already"
                                                        : "its approval has expired";
    }
    return abuse;
}

const char *approval_request(Action *action, const LogEvent *event)
{
    GPtrArray *requests = action->session->requests;
    while (requests->len >= REQUESTS_MAX ||
           (requests->len &&
            ((Action *)requests->pdata[0])->opened + 2 * REQUEST_LIFETIME < action->opened))
        g_ptr_array_remove_index(requests, 0);
    action->call = digest_of(event);
    const char *abuse = use_approval(action);
    if (action->decision.ruling == RULING_ALLOW)
        return NULL;
    guint recent = 0;
    EACH (const Action, earlier, requests)
        recent += earlier->intent->type == action->intent->type &&
                  earlier->opened > action->opened - MINUTE;
    if (recent >= action->session->context->policy->approval.per_minute) {
        action->decision.ruling = RULING_BLOCK;
        abuse = "it is one more request for approval than [approval] per_minute allows";
    } else {
        action->approval = APPROVAL_PENDING;
        g_ptr_array_add(requests, action);
    }
    if (abuse)
        action_add_reason(action, "%s", abuse);
    return abuse;
}

Json *approval_answer(Session *session, const LogEvent *event)
{
    Action *action = session_action(session, field_text(event->fields, "action"));
    const char *by = field_text(event->fields, "by");
    bool granted = field_flag(event->fields, "granted");
    if (!action || action->approval != APPROVAL_PENDING)
        return NULL;
    action->withheld |= !granted;
    /* With nobody to ask, the call is turned away, but the request stands for a second try. */
    if (by) {
        action->approval = !granted                            ? APPROVAL_REFUSED
                           : field_flag(event->fields, "held") ? APPROVAL_SPENT
                                                               : APPROVAL_GRANTED;
        action->approver = granted ? g_strdup(by) : NULL;
        /* Asking the same of a harness's own user twice replays nothing. */
        action->approved = field_flag(event->fields, "in_harness") ? 0 : event->time;
    }
    Json *line = json_object_new_object();
    json_put_text(line, "event", log_kind_names[LOG_APPROVAL]);
    json_put_text(line, "action", action->id);
    json_put_flag(line, "granted", granted);
    json_put_text(line, "by", by);
    json_put_copy(line, "why", event->fields, "why");
    return line;
}
