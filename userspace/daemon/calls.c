#include "userspace/daemon/calls.h"

#include "userspace/harness/harness.h"

#define OPEN_CALLS_MAX 256
#define RECENT_ACTIONS 128

static const Session *session_of(const Watch *watch, Json *line)
{
    return correlator_session(recorder_correlator(watch->recorder),
                              field_text(line, "session") ?: "");
}

static void remember(Watch *watch, const char *key, const char *id)
{
    if (watch->calls->len >= 2 * OPEN_CALLS_MAX)
        g_ptr_array_remove_range(watch->calls, 0, 2);
    g_ptr_array_add(watch->calls, g_strdup(key));
    g_ptr_array_add(watch->calls, g_strdup(id));
}

void calls_pair(Watch *watch, Json *line)
{
    g_autofree char *digest = g_strdup(field_text(line, CALL_DIGEST));
    const Session *session = session_of(watch, line);
    json_object_object_del(line, CALL_DIGEST);
    if (digest && field(line, "tool")) {
        g_autofree char *id = g_strdup_printf(
            "call_%u",
            watch->named_calls = MAX(watch->named_calls, session ? session->actions->len : 0) + 1);
        json_put_text(line, "id", id);
        remember(watch, digest, id);
        return;
    }
    /* Equal calls end in the order of their starts, and a denied one never does. */
    for (guint i = 0; digest && session && i < watch->calls->len; i += 2) {
        const Action *action = session_action(session, watch->calls->pdata[i + 1]);
        if (streq(watch->calls->pdata[i], digest) && action && !action_was_denied(action)) {
            json_put_text(line, "action", action->id);
            g_ptr_array_remove_range(watch->calls, i, 2);
            return;
        }
    }
}

void calls_adopt(const Watch *watch, pid_t proxy, Json *line)
{
    const Process *process = host_process(watch_host(watch), proxy);
    const Process *harness = process && process->image->proxy && !process->join.action
                                 ? process_harness_above(process)
                                 : NULL;
    if (harness)
        json_put_text(line, "session", harness->join.session->id);
}

const Action *calls_twin(Watch *watch, Json *line)
{
    const Session *session = session_of(watch, line);
    g_autofree char *ending = g_strconcat("__", field_text(line, "tool"), NULL);
    for (guint back = 1; session && back <= MIN(session->actions->len, RECENT_ACTIONS); back++) {
        const Action *action = session->actions->pdata[session->actions->len - back];
        g_autofree char *key = g_strdup_printf("%u %u", session->number, action->number);
        bool fits = streq(action->id, field_text(line, "id")) ||
                    (!field_flag(line, "shared_id") && !action_was_denied(action));
        if (fits && !action->closed && g_str_has_suffix(action->call->tool, ending) &&
            !list_has(watch->calls, key)) {
            remember(watch, key, "");
            return action;
        }
    }
    return NULL;
}
