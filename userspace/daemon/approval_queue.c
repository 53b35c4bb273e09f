#include "userspace/daemon/approval_queue.h"

#include <signal.h>

#include "correlator/base/log.h"
#include "correlator/gate/approval.h"

#define ID_DIGITS 8

typedef struct {
    Desk *desk;
    Watch *watch;
    const Action *action;
    guint timer;
    VerdictFunc *verdict;
    void *data;
} Held;

struct Desk {
    Daemon *daemon;
    GPtrArray *held;
    GPtrArray *attendants; /* Connection */
};

static void let_go(void *connection)
{
    connection_answer(connection, "", 0);
}

Desk *desk_new(Daemon *daemon)
{
    Desk *self = g_new(Desk, 1);
    *self = (Desk){daemon, g_ptr_array_new(), g_ptr_array_new_with_free_func(let_go)};
    return self;
}

void desk_free(Desk *self)
{
    g_ptr_array_unref(self->held);
    g_ptr_array_unref(self->attendants);
    g_free(self);
}

static char *digest(const char *prefix, const char *text)
{
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return g_strdup_printf("%s%.*s", prefix, ID_DIGITS, sum);
}

static Json *answer_line(const Watch *watch, const Action *action, bool granted, const char *by,
                         const char *why, bool held)
{
    Json *line = log_event_new(LOG_APPROVAL, watch_now(watch));
    json_put_text(line, "session", action->session->id);
    json_put_text(line, "action", action->id);
    json_put_flag(line, "granted", granted);
    json_put_flag(line, "held", held);
    json_put_text(line, "by", by);
    json_put_text(line, "why", why);
    return line;
}

void desk_note_consent(const Watch *watch, const Action *action)
{
    g_autofree char *by = g_strdup_printf("%s (in the harness)", action->session->context->user);
    Json *line = answer_line(watch, action, true, by, NULL, true);
    json_put_flag(line, "in_harness", true);
    recorder_take_fact(watch->recorder, line);
}

static void release(Held *held, bool granted, const char *by, const char *why)
{
    const char *id = held->action->request;
    bool operators_only = !held->action->decision.liftable;
    g_autofree char *text = NULL;
    if (by)
        text = g_strdup_printf("%s denied it", by);
    else if (operators_only)
        text = g_strdup_printf(
            "%s; once a person has run `sidelight approve %s`, the same call may be made again",
            why, id);
    else
        text = g_strdup(why);
    recorder_take_fact(held->watch->recorder,
                       answer_line(held->watch, held->action, granted, by, why, true));
    g_ptr_array_remove(held->desk->held, held);
    g_clear_handle_id(&held->timer, g_source_remove);
    held->verdict(held->data, granted ? NULL : text);
    g_free(held);
}

static gboolean on_time_out(void *data)
{
    ((Held *)data)->timer = 0;
    release(data, false, NULL, "nobody answered in time");
    return G_SOURCE_REMOVE;
}

static bool is_attended(Desk *self)
{
    for (guint i = self->attendants->len; i-- > 0;)
        if (connection_is_gone(self->attendants->pdata[i]))
            g_ptr_array_remove_index(self->attendants, i);
    return self->attendants->len > 0;
}

void desk_attend(Desk *self, Connection *connection)
{
    is_attended(self);
    g_ptr_array_add(self->attendants, connection);
}

static void unblock_signals(void *unused)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* What the agent wrote goes into the environment, where no shell takes it for code. */
static bool notify(const char *command, const Action *action)
{
    const char *id = action->request;
    g_autofree char *call = g_strdup_printf("%s: %s", action->call->tool, action->summary);
    g_autofree char *text = text_visible(call);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "SIDELIGHT_REQUEST", id, TRUE);
    environment = g_environ_setenv(environment, "SIDELIGHT_SESSION", action->session->id, TRUE);
    environment = g_environ_setenv(environment, "SIDELIGHT_TEXT", text, TRUE);
    g_autoptr(GError) error = NULL;
    if (!g_spawn_async("/", (char *[]){"/bin/sh", "-c", (char *)command, NULL}, environment,
                       G_SPAWN_STDOUT_TO_DEV_NULL, unblock_signals, NULL, NULL, &error))
        log_message("can't run the command that notifies: %s", error->message);
    return !error;
}

void desk_hold(Desk *self, Watch *watch, const Action *action, VerdictFunc *verdict, void *data)
{
    const Policy *policy = self->daemon->policy;
    Held *held = g_new(Held, 1);
    *held = (Held){self, watch, action, 0, verdict, data};
    g_ptr_array_add(self->held, held);
    if ((*policy->approval.notify && notify(policy->approval.notify, action)) || is_attended(self))
        held->timer =
            g_timeout_add((guint)(policy->approval.hold_seconds * 1000), on_time_out, held);
    else
        release(held, false, NULL, "no approver is attached");
}

void desk_dismiss(Desk *self, const Watch *watch)
{
    for (guint i = self->held->len; i-- > 0;)
        if (!watch || ((Held *)self->held->pdata[i])->watch == watch)
            release(self->held->pdata[i], false, NULL, "the daemon or the session stopped");
}

static Held *held_call(const Desk *self, const Action *action)
{
    EACH (Held, held, self->held)
        if (held->action == action)
            return held;
    return NULL;
}

/* One that the harness put to its own user is not the desk's. */
static bool is_pending(const Desk *self, const Watch *watch, const Action *action)
{
    return action->approval == APPROVAL_PENDING && action->decision.ruling == RULING_APPROVAL &&
           action->opened + REQUEST_LIFETIME > watch_now(watch) &&
           (action->withheld || held_call(self, action));
}

/* A session's pending requests are one batch. Its id changes with its members, so none is approved
 * unseen. */
static Json *describe_batch(const Desk *self, const Watch *watch, const Session *session)
{
    g_autoptr(Json) batch = json_object_new_object();
    g_autoptr(GString) members = g_string_new(NULL);
    Json *steps = json_object_new_array();
    EACH (const Action, action, session->approvals.requests) {
        if (!is_pending(self, watch, action))
            continue;
        const char *id = action->request;
        Json *step = json_push(steps, action_describe(action, session->id));
        json_put_text(step, "request", id);
        json_put_text(step, "command", action->call->command);
        json_put_flag(step, "held", held_call(self, action) != NULL);
        g_string_append(members, id);
    }
    g_autofree char *id = digest("b", members->str);
    json_put_text(batch, "batch", id);
    json_put_text(batch, "session", session->id);
    json_put_text(batch, "agent", session->agent);
    json_put(batch, "objective", objective_describe(session->objective));
    return items_count(json_put(batch, "requests", steps)) ? g_steal_pointer(&batch) : NULL;
}

Json *desk_list(const Desk *self)
{
    Json *batches = json_object_new_array();
    EACH (const Watch, watch, self->daemon->watches) {
        EACH (const Session, session, correlator_sessions(recorder_correlator(watch->recorder))) {
            Json *batch =
                session->approvals.requests->len ? describe_batch(self, watch, session) : NULL;
            if (batch)
                json_push(batches, batch);
        }
    }
    return batches;
}

guint desk_answer(Desk *self, const char *id, bool granted, const char *by)
{
    guint count = 0;
    EACH (Watch, watch, self->daemon->watches) {
        EACH (const Session, session, correlator_sessions(recorder_correlator(watch->recorder))) {
            g_autoptr(Json) batch =
                session->approvals.requests->len ? describe_batch(self, watch, session) : NULL;
            Json *steps = field(batch, "requests");
            for (gsize i = 0; i < items_count(steps); i++) {
                const Action *action = session_action(session, field_text(item_at(steps, i), "id"));
                const char *own = action->request;
                /* An agent that reuses an action's id must not get the earlier one's approval. */
                if (!streq(own, field_text(item_at(steps, i), "request")) ||
                    !(streq(id, own) || streq(id, field_text(batch, "batch"))))
                    continue;
                if (held_call(self, action))
                    release(held_call(self, action), granted, by, NULL);
                else
                    recorder_take_fact(watch->recorder,
                                       answer_line(watch, action, granted, by, NULL, false));
                count++;
            }
        }
    }
    return count;
}
