#include "userspace/daemon/requests.h"

#include <grp.h>

#include "userspace/daemon/approval_queue.h"
#include "userspace/daemon/enrolment.h"
#include "userspace/probe/account.h"
#include "userspace/store/grants.h"

typedef enum { FOR_AGENTS_TOO, FOR_ANYONE, FOR_OPERATORS, FOR_ROOT } Audience;

static bool is_operator(const Connection *connection)
{
    const struct group *group = getgrnam(OPERATOR_GROUP);
    return connection_peer(connection)->uid == 0 ||
           (group && connection_in_group(connection, group->gr_gid));
}

static bool watch(const Asking *asking, GError **error)
{
    Daemon *daemon = asking->daemon;
    const char *cgroup = field_text(asking->fields, "cgroup");
    Json *run = field(asking->fields, "run");
    if (cgroup && !run && strchr(cgroup, '*'))
        return enrol_by_pattern(daemon, cgroup, !field_flag(asking->fields, "forget"), error);
    if (field_flag(asking->fields, "forget"))
        return fail(error, "only a pattern can be forgotten; a run ends with its processes");
    const Watch *made = run ? daemon_watch(daemon, cgroup, run, error)
                        : cgroup
                            ? enrol_cgroup(daemon, cgroup, error)
                            : enrol_process(daemon, (pid_t)field_int(asking->fields, "pid"), error);
    if (made) {
        json_put_int(asking->reply, "run", recorder_run(made->recorder));
        json_put_text(asking->reply, "session",
                      correlator_context(recorder_correlator(made->recorder))->run);
        json_put_text(asking->reply, "store", asking->daemon->guarded->pdata[0]);
    }
    return made != NULL;
}

static bool unwatch(const Asking *asking, GError **error)
{
    EACH (Watch, each, asking->daemon->watches) {
        if (recorder_run(each->recorder) == field_int(asking->fields, "run")) {
            daemon_unwatch(asking->daemon, each);
            break;
        }
    }
    return true;
}

static bool status(const Asking *asking, GError **error)
{
    json_put_text(asking->reply, "version", SIDELIGHT_VERSION);
    json_put_text(asking->reply, "backend", sensor_backend(asking->daemon->sensor));
    json_put_int(asking->reply, "runs", asking->daemon->watches->len);
    json_put_flag(asking->reply, "store_failing", asking->daemon->store_failing);
    static const char *const bounds[LATENCY_BUCKETS] = {"0.0001", "0.001", "0.01",
                                                        "0.1",    "1",     "+Inf"};
    Json *buckets = json_put(asking->reply, "latency_buckets", json_object_new_object());
    for (gint64 i = 0, calls = 0; i < LATENCY_BUCKETS; i++)
        json_put_int(buckets, bounds[i], calls += (gint64)asking->daemon->latencies[i]);
    json_put_int(asking->reply, "latency_micros", asking->daemon->latency_sum);
    return true;
}

static bool list_requests(const Asking *asking, GError **error)
{
    json_put(asking->reply, "batches", desk_list(asking->daemon->desk));
    return true;
}

static bool answer(const Asking *asking, GError **error)
{
    const struct ucred *peer = connection_peer(asking->connection);
    g_autoptr(Account) account = account_of(peer->uid);
    /* Root may say whom it stands for, as under sudo. */
    const char *behind = peer->uid == 0 ? field_text(asking->fields, "sudo_user") : NULL;
    g_autofree char *by =
        behind ? g_strdup_printf("%s (as root)", behind) : g_strdup(account->name);
    guint count = desk_answer(asking->daemon->desk, field_text(asking->fields, "id"),
                              field_flag(asking->fields, "granted"), by);
    json_put_int(asking->reply, "answered", count);
    return daemon_commit(asking->daemon, error);
}

static bool serve_grants(const Asking *asking, GError **error)
{
    uid_t caller = connection_peer(asking->connection)->uid;
    guint32 uid = caller == 0 ? (guint32)field_int(asking->fields, "uid") : caller;
    Json *grants =
        grants_serve(asking->daemon->store, uid, field_text(asking->fields, "revoke"), error);
    return json_put(asking->reply, "grants", grants) != NULL;
}

static const struct {
    const char *name;
    Audience audience;
    bool (*serve)(const Asking *asking, GError **error); /* NULL: it is never answered */
} requests[] = {
    {"memory", FOR_AGENTS_TOO, recall_serve},
    {"status", FOR_ANYONE, status},
    {"sessions", FOR_ANYONE, reading_sessions},
    {"entries", FOR_ANYONE, reading_entries},
    {"grants", FOR_ANYONE, serve_grants},
    {"state", FOR_OPERATORS, reading_state},
    {"requests", FOR_OPERATORS, list_requests},
    {"approval", FOR_OPERATORS, answer},
    {"attend", FOR_OPERATORS, NULL},
    {"watch", FOR_ROOT, watch},
    {"unwatch", FOR_ROOT, unwatch},
};

static bool admit(const Asking *asking, gsize index, GError **error)
{
    const struct ucred *peer = connection_peer(asking->connection);
    Audience audience = requests[index].audience;
    const Watch *inside = daemon_watch_of(asking->daemon, peer->pid);
    if (inside && audience > FOR_ANYONE)
        watch_note_forgery(inside, peer->pid, requests[index].name);
    /* A caller that has ended may have been watched, and have passed its socket on. */
    if ((inside && audience != FOR_AGENTS_TOO) || !connection_peer_lives(asking->connection))
        return fail(error, "refused: this can't be asked from inside a watched session");
    if (audience == FOR_ROOT && peer->uid != 0)
        return fail(error, "refused: this needs root; try sudo");
    return audience <= FOR_ANYONE || asking->is_operator ||
           fail(error, "refused: this needs root or the group " OPERATOR_GROUP "; try sudo");
}

void requests_take(Daemon *daemon, Connection *connection, Json *fields)
{
    g_autoptr(Json) reply = json_object_new_object();
    g_autoptr(GError) error = NULL;
    Asking asking = {daemon, connection, fields, reply, is_operator(connection)};
    gsize index = 0;
    while (index < G_N_ELEMENTS(requests) &&
           !streq(requests[index].name, field_text(fields, "request")))
        index++;
    if (index == G_N_ELEMENTS(requests)) {
        fail(&error, "the daemon knows no such request; is it older than this command?");
    } else if (admit(&asking, index, &error) && !requests[index].serve) {
        desk_attend(daemon->desk, connection);
        return;
    } else if (!error) {
        requests[index].serve(&asking, &error);
    }
    if (error)
        json_put_text(reply, "error", error->message);
    g_autofree char *line = g_strconcat(object_text(reply), "\n", NULL);
    connection_answer(connection, line, strlen(line));
}
