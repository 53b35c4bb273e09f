#include "userspace/daemon/worker.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>

#include "correlator/base/log.h"
#include "userspace/alert/queues.h"
#include "userspace/daemon/dispatch.h"
#include "userspace/daemon/upkeep.h"
#include "userspace/inputs/implicit_inputs.h"
#include "userspace/inputs/line_ids.h"
#include "userspace/inputs/memory_tracker.h"
#include "userspace/inputs/surroundings.h"
#include "userspace/monitor/privileges.h"
#include "userspace/requests/approval_queue.h"
#include "userspace/requests/call_matching.h"
#include "userspace/requests/hidden_values.h"
#include "userspace/search/terms.h"
#include "userspace/watch/command_answers.h"
#include "userspace/watch/enrolment.h"
#include "userspace/watch/file_protection.h"
#include "userspace/watch/hold_answers.h"
#include "userspace/watch/inspector_link.h"
#include "userspace/watch/kept_carriers.h"
#include "userspace/watch/kernel_intake.h"
#include "userspace/watch/linked_changes.h"
#include "userspace/watch/looks.h"
#include "userspace/watch/notices.h"
#include "userspace/watch/resumption.h"
#include "userspace/watch/run_checks.h"
#include "userspace/watch/saving.h"
#include "userspace/watch/secret_survey.h"

#define READERS_OF_SYSTEM_DAEMON 4
#define DEATHS_UNTIL_WARY 3
#define STRANGERS_WAITING_MAX 64
#define CALLERS_PATIENCE (SECOND / 2)
#define LAST_PRUNING (2 * SECOND)
#define LAST_INDEXING SECOND
#define LAST_ALERTS (2 * SECOND)

/* All that keep state for a run. They are told of each event in this order. */
static const RunPart *const run_parts[] = {
    &run_checks_part,      &secret_survey_part,   &memory_tracker_part,  &kernel_intake_part,
    &hold_answers_part,    &notices_part,         &command_answers_part, &approval_queue_part,
    &call_matching_part,   &implicit_inputs_part, &line_ids_part,        &surroundings_part,
    &file_protection_part, &linked_changes_part,  &saving_part,          &inspector_link_part,
    &looks_part,           &hidden_values_part,   &kept_carriers_part,   NULL,
};

typedef struct Worker Worker;

struct Worker {
    WorkerContext context;
    WatchTable *watches;
    Approvers *approvers;
    Listener *listener;
    Upkeep *upkeep;
    Strand *chores; /* for jobs of its own that must keep their order */
    Strand *strangers;
    int strangers_waiting; /* atomic */

    /* Once it stops. */
    bool stopping;
    WatchEnding ending;
    int exit_status;
    Micros deadline;
    JobFunc *next_step;
};

static void add_source(const Worker *self, GSource *source, GSourceFunc callback)
{
    g_source_set_callback(source, callback, (void *)self, NULL);
    g_source_attach(source, scheduler_context(self->context.scheduler));
    g_source_unref(source);
}

static void add_descriptor(const Worker *self, int fd, GUnixFDSourceFunc callback)
{
    add_source(self, g_unix_fd_source_new(fd, G_IO_IN), G_SOURCE_FUNC(callback));
}

/*
 * Stopping goes in steps: take no new caller, let those that are sending finish, end or suspend
 * each watch, let the last answers go out, and exit.
 */

static gboolean step_if_quiet(void *data)
{
    Worker *self = data;
    if (listener_is_busy(self->listener) && g_get_monotonic_time() < self->deadline)
        add_source(self, g_timeout_source_new(1), step_if_quiet);
    else
        strand_submit(self->chores, JOB_URGENT, self->next_step, self);
    return G_SOURCE_REMOVE;
}

static void after_callers(Worker *self, JobFunc *next_step)
{
    self->deadline = g_get_monotonic_time() + CALLERS_PATIENCE;
    self->next_step = next_step;
    step_if_quiet(self);
}

static void store_and_exit(void *data)
{
    Worker *self = data;
    WorkerContext *context = &self->context;
    if (worker_context_commit(context, NULL) && self->exit_status != WORKER_DONE)
        resumption_note_suspended(context);
    else if (!context->system_daemon && !worker_context_store_is_failing(context))
        upkeep_prune(self->upkeep, LAST_PRUNING);
    if (!context->system_daemon && !worker_context_store_is_failing(context))
        terms_index(context->store, false, LAST_INDEXING, NULL);
    alert_queues_drain(context->alerts, LAST_ALERTS);
    store_empty_log(context->store);
    _exit(self->exit_status);
}

static void await_last_answers(void *data)
{
    after_callers(data, store_and_exit);
}

static void on_watches_ended(void *data)
{
    const Worker *self = data;
    scheduler_post(self->context.scheduler, await_last_answers, data);
}

static void end_watch(Watch *watch, void *data)
{
    Worker *self = data;
    if (self->ending == WATCH_SUSPEND && !watch_has_ended(watch) &&
        self->exit_status == WORKER_DONE)
        self->exit_status = WORKER_SUSPENDED;
    watch_end(watch, self->ending, NULL);
}

static void end_watches(void *data)
{
    Worker *self = data;
    watch_table_close(self->watches);
    if (self->ending == WATCH_SUSPEND)
        inboxes_leave_ring(self->context.inboxes);
    watches_visit(watch_table_list(self->watches), end_watch, on_watches_ended, self);
}

static void stop(Worker *self, WatchEnding ending, int exit_status)
{
    if (self->stopping)
        return;
    self->stopping = true;
    self->ending = ending;
    self->exit_status = exit_status;
    approvers_dismiss(self->approvers);
    listener_finish(self->listener, exit_status != WORKER_LOST_STORE);
    after_callers(self, end_watches);
}

/* Only root can make the store's file again, so this worker stops and the monitor does that. */
static void on_store_lost(void *data)
{
    stop(data, WATCH_SUSPEND, WORKER_LOST_STORE);
}

static void note_policy(Watch *watch, void *data)
{
    g_autoptr(Policy) policy = data;
    EACH (const Run, run, watch_runs(watch))
        run_note_policy(run, policy);
}

static void reload(void *data)
{
    Worker *self = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) text =
        monitor_ask_bytes(self->context.monitor, &(MonitorRequest){REQUEST_POLICY}, NULL, &error);
    g_autoptr(Policy) policy = text ? policy_new(text->str, "the policy", &error) : NULL;
    if (!policy) {
        log_message("%s; the policy stays as it was", error->message);
        return;
    }

    worker_context_set_policy(&self->context, policy);
    g_autoptr(GPtrArray) watches = watch_table_list(self->watches);
    EACH (Watch, watch, watches)
        watch_submit(watch, JOB_BACKGROUND, note_policy, policy_ref(policy));
    log_message("reloaded the policy");
}

/*
 * This takes the store's lock first, so that a worker which is stuck on the store gives no sign of
 * life.
 */
static void give_sign_of_life(void *data)
{
    const Worker *self = data;
    store_backlog(self->context.store);
    monitor_tell(self->context.monitor, &(MonitorRequest){REQUEST_ALIVE}, NULL);
}

static gboolean on_control(int fd, GIOCondition condition, void *data)
{
    Worker *self = data;
    int control = monitor_next_control(self->context.monitor);
    if (control == 0)
        _exit(WORKER_FAILED);

    if (control == CONTROL_PING)
        scheduler_submit(self->context.scheduler, JOB_OF_DAEMON, give_sign_of_life, self);
    else if (control == CONTROL_RELOAD)
        strand_submit(self->chores, JOB_URGENT, reload, self);
    else if (control == CONTROL_STOP && self->context.system_daemon)
        stop(self, WATCH_SUSPEND, WORKER_DONE);
    else if (control == CONTROL_STOP || control == CONTROL_UNLOAD)
        stop(self, WATCH_ABANDON, WORKER_DONE);
    return G_SOURCE_CONTINUE;
}

static gboolean on_ring(int fd, GIOCondition condition, void *data)
{
    return inboxes_drain(((Worker *)data)->context.inboxes) ? G_SOURCE_CONTINUE : G_SOURCE_REMOVE;
}

static void look_for_cgroups(void *data)
{
    Worker *self = data;
    enrol_new_cgroups(self->watches, &self->context);
}

static gboolean on_new_cgroup(int fd, GIOCondition condition, void *data)
{
    Worker *self = data;
    char events[4096];
    while (read(fd, events, sizeof events) > 0)
        continue;
    strand_submit(self->chores, JOB_URGENT, look_for_cgroups, self);
    return G_SOURCE_CONTINUE;
}

typedef struct {
    Worker *worker;
    pid_t pid;
} Stranger;

static void meet_stranger(void *data)
{
    g_autofree Stranger *stranger = data;
    Worker *self = stranger->worker;
    enrol_stranger(self->watches, &self->context, stranger->pid);
    g_atomic_int_add(&self->strangers_waiting, -1);
}

/* Any user can start a program under a harness's name, so the queue of them has a limit. */
static void on_stranger(void *data, pid_t pid)
{
    Worker *self = data;
    if (g_atomic_int_get(&self->strangers_waiting) >= STRANGERS_WAITING_MAX)
        return;
    g_atomic_int_inc(&self->strangers_waiting);
    strand_submit(self->strangers, JOB_URGENT, meet_stranger,
                  g_memdup2(&(Stranger){self, pid}, sizeof(Stranger)));
}

static void on_message(void *data, Connection *connection, Message message)
{
    Worker *self = data;
    Incoming *incoming = g_new(Incoming, 1);
    *incoming = (Incoming){&self->context,
                           self->watches,
                           self->approvers,
                           connection,
                           connection_peer(connection),
                           message,
                           g_get_monotonic_time()};
    dispatch_incoming(incoming);
}

/* All that needs a file is done now, since the worker can open none later. */
static void prepare_process(void)
{
    prctl(PR_SET_NAME, "sidelight-work");
    int nothing = open("/dev/null", O_RDWR);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    if (nothing > STDERR_FILENO)
        close(nothing);

    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
        descriptors.rlim_cur = descriptors.rlim_max;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }

    /*
     * Seed anew after the fork, or each worker of one monitor would give its runs the same names.
     */
    guint32 seed;
    if (getrandom(&seed, sizeof seed, 0) == sizeof seed)
        g_random_set_seed(seed);
}

/* The parent-death signal is set after the change of user, which would clear it. */
static bool give_up_root(const WorkerStart *start, GError **error)
{
    if (!privileges_give_up(start->account, NULL, error))
        return false;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return privileges_filter_calls(error);
}

static Worker *worker_new(const WorkerStart *start, const WorkerSetup *setup, GError **error)
{
    Store *store = store_open_file(setup->store_fd, setup->store_path, error);
    guint readers = setup->system_daemon ? READERS_OF_SYSTEM_DAEMON : 1;
    if (!store || !store_share(store, readers, error) || !give_up_root(start, error))
        return NULL;
    Scheduler *scheduler = scheduler_new(error);
    if (!scheduler)
        return NULL;

    Worker *self = g_new0(Worker, 1);
    self->context = (WorkerContext){setup->system_daemon,
                                    store,
                                    start->monitor,
                                    start->monitor_pid,
                                    start->sensor,
                                    inboxes_new(start->sensor),
                                    scheduler,
                                    lexicon_new(),
                                    setup->guarded,
                                    run_parts,
                                    .policy = policy_ref(start->policy)};
    g_mutex_init(&self->context.lock);
    self->context.alerts = alert_queues_new(store, scheduler, start->monitor, start->policy);
    self->watches = watch_table_new(&self->context);
    self->approvers = approvers_new();
    self->chores = strand_new(scheduler, JOB_OF_DAEMON);
    self->strangers = strand_new(scheduler, JOB_THAT_WAITS);
    inboxes_watch_for_strangers(self->context.inboxes, on_stranger, self);
    self->upkeep = upkeep_new(&self->context, self->watches, on_store_lost, self);
    self->listener = listener_new(start->listener, scheduler, on_message, self);
    return self;
}

void worker_serve(const WorkerStart *start, const WorkerSetup *setup, GError **error)
{
    prepare_process();
    Worker *self = worker_new(start, setup, error);
    if (!self)
        return;

    bool wary = start->predecessors_died >= DEATHS_UNTIL_WARY;
    guint carried_on = resumption_resume(self->watches, &self->context, wary);
    add_descriptor(self, start->monitor.channel, on_control);
    add_descriptor(self, sensor_reader_fd(start->sensor), on_ring);
    if (setup->system_daemon) {
        add_descriptor(self, start->inotify, on_new_cgroup);
        strand_submit(self->chores, JOB_URGENT, look_for_cgroups, self);
    }

    if (monitor_tell(start->monitor, &(MonitorRequest){REQUEST_READY, .ready = {carried_on}},
                     error))
        scheduler_run(self->context.scheduler);
}
