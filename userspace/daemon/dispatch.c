#include "userspace/daemon/dispatch.h"

#include "userspace/probe/account.h"
#include "userspace/requests/approval_request.h"
#include "userspace/requests/hook_request.h"
#include "userspace/requests/memory_request.h"
#include "userspace/requests/store_request.h"
#include "userspace/requests/undo_request.h"
#include "userspace/requests/watch_request.h"
#include "userspace/store/verify.h"
#include "userspace/watch/enrolment.h"

static void serve_status(CommandRequest *request)
{
    static const char *const bounds[LATENCY_BUCKETS] = {"0.0001", "0.001", "0.01",
                                                        "0.1",    "1",     "+Inf"};
    WorkerContext *worker = request->worker;
    Json *reply = request->reply;
    g_autoptr(GPtrArray) watches = watch_table_list(request->incoming->watches);
    json_put_text(reply, "version", SIDELIGHT_VERSION);
    json_put_text(reply, "backend", sensor_reader_backend(worker->sensor));
    g_autoptr(Policy) policy = worker_context_policy(worker);
    g_autofree char *head = store_head(worker->store);
    json_put_text(reply, "mode", policy_mode_name(policy));
    json_put_text(reply, "policy", policy->digest);
    json_put_text(reply, "head", head);
    json_put_int(reply, "runs", watches->len);
    json_put_flag(reply, "store_failing", worker_context_store_is_failing(worker));

    /* If the store is missing, wake the ticker, which has it put back. */
    MonitorStatus status;
    if (monitor_ask(worker->monitor, &(MonitorRequest){REQUEST_STATUS}, &status, sizeof status,
                    NULL) &&
        !status.store_in_place) {
        json_put_flag(reply, "store_missing", true);
        worker_context_wake(worker);
    }

    Latencies latencies = worker_context_latencies(worker);
    Json *buckets = json_put(reply, "latency_buckets", json_object_new_object());
    gint64 calls = 0;
    for (int i = 0; i < LATENCY_BUCKETS; i++) {
        calls += (gint64)latencies.counts[i];
        json_put_int(buckets, bounds[i], calls);
    }
    json_put_int(reply, "latency_micros", latencies.sum);
    command_request_finish(request);
}

typedef enum { FOR_AGENTS_TOO, FOR_ANYONE, FOR_APPROVERS, FOR_OPERATORS, FOR_ROOT } Audience;

typedef struct {
    const char *name;
    Audience audience;
    CommandFunc *serve;
} Command;

static const Command commands[] = {
    {"memory", FOR_AGENTS_TOO, memory_request_serve},
    {"status", FOR_ANYONE, serve_status},
    {"sessions", FOR_ANYONE, store_request_sessions},
    {"entries", FOR_ANYONE, store_request_entries},
    {"grants", FOR_ANYONE, store_request_grants},
    {"undo", FOR_ANYONE, undo_request_serve},
    {"launch", FOR_ANYONE, watch_request_launch},
    {"flush", FOR_ANYONE, watch_request_flush},
    {"search", FOR_ANYONE, store_request_search},
    {"tally", FOR_ANYONE, store_request_tally},
    {"triage", FOR_OPERATORS, store_request_triage},
    {"state", FOR_OPERATORS, store_request_state},
    {"requests", FOR_APPROVERS, approval_request_list},
    {"approval", FOR_APPROVERS, approval_request_answer},
    {"attend", FOR_APPROVERS, approval_request_attend},
    {"watch", FOR_ROOT, watch_request_begin},
    {"unwatch", FOR_ROOT, watch_request_end},
};

static const Command *find_command(const char *name)
{
    for (gsize i = 0; i < G_N_ELEMENTS(commands); i++)
        if (streq(commands[i].name, name))
            return &commands[i];
    return NULL;
}

static bool is_in_group(const Incoming *incoming, gid_t group)
{
    return group != (gid_t)-1 && connection_in_group(incoming->connection, group);
}

static bool find_rights(CommandRequest *request, GError **error)
{
    const Incoming *incoming = request->incoming;
    request->is_operator = incoming->peer->uid == 0;
    if (request->is_operator)
        return true;

    MonitorRequest asked = {REQUEST_ACCOUNT, .account = {incoming->peer->uid}};
    if (!monitor_ask(request->worker->monitor, &asked, &request->account, sizeof request->account,
                     error))
        return false;
    request->is_operator = is_in_group(incoming, request->account.operator_group);
    return true;
}

static bool admit(CommandRequest *request, const Command *command, GError **error)
{
    const Incoming *incoming = request->incoming;
    if (!command)
        return fail(error, "the daemon knows no such request; is it older than this command?");

    const Run *run = incoming_run(incoming);
    if (run && command->audience == FOR_AGENTS_TOO)
        return true;
    if (run && command->audience > FOR_ANYONE)
        run_note_forgery(run, incoming->peer->pid, command->name);
    if (!incoming->is_outside)
        return fail(error, "refused: this can't be asked from inside a watched session");

    if (command->audience == FOR_ROOT && incoming->peer->uid != 0)
        return fail(error, "refused: this needs root; try sudo");
    if (!find_rights(request, error))
        return false;
    if (command->audience == FOR_APPROVERS && !request->is_operator &&
        !is_in_group(incoming, request->account.approver_group))
        return fail(error, "refused: this needs root or the group " APPROVER_GROUP "; try sudo");
    if (command->audience == FOR_OPERATORS && !request->is_operator)
        return fail(error, "refused: this needs root or the group " OPERATOR_GROUP "; try sudo");
    return true;
}

static void serve_command(Incoming *incoming)
{
    CommandRequest *request = g_new(CommandRequest, 1);
    *request =
        (CommandRequest){incoming, incoming->worker, incoming->payload, json_object_new_object()};
    const Command *command = find_command(field_text(request->fields, "request"));
    if (admit(request, command, &incoming->error))
        command->serve(request);
    else
        command_request_finish(request);
}

static bool is_command(const Incoming *incoming)
{
    return !incoming->message.from_hook && field(incoming->payload, "request") &&
           !field(incoming->payload, "event");
}

static void serve(Watch *watch, void *data)
{
    Incoming *incoming = data;
    incoming_parse(incoming);
    if (is_command(incoming))
        serve_command(incoming);
    else
        hook_request_serve(incoming);
}

/*
 * A caller that has ended does not count as outside: it may have been watched, and passed its
 * socket on.
 */
static void identify_caller(Incoming *incoming)
{
    ProcessInfo caller;
    if (!monitor_process(incoming->worker->monitor, incoming->peer->pid, &caller, NULL))
        return;
    incoming->watch = watch_table_find(incoming->watches, caller.tree);
    incoming->is_outside = caller.tree < 0 && caller.lives &&
                           caller.running.started <= connection_accepted(incoming->connection);
}

/*
 * For a caller whose start the ring did not show: it is in no tree, or it was adopted while
 * running.
 */
static void serve_stranger(void *data)
{
    Incoming *incoming = data;
    identify_caller(incoming);
    if (!incoming->watch)
        incoming_parse(incoming);

    bool is_new_harness = !incoming->watch && incoming->payload && !is_command(incoming);
    if (is_new_harness && incoming->worker->system_daemon)
        incoming->watch = enrol_caller(incoming->watches, incoming->worker, incoming->peer->pid,
                                       &incoming->error);

    if (incoming->watch)
        watch_submit(incoming->watch, JOB_URGENT, serve, incoming);
    else
        serve(NULL, incoming);
}

void dispatch_incoming(Incoming *incoming)
{
    WorkerContext *worker = incoming->worker;
    int tree = inboxes_tree_of(worker->inboxes, incoming->peer->pid);
    incoming->watch = watch_table_find(incoming->watches, tree);
    if (incoming->watch)
        watch_submit(incoming->watch, JOB_URGENT, serve, incoming);
    else
        scheduler_submit(worker->scheduler, incoming->peer->uid, serve_stranger, incoming);
}
