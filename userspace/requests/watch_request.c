#include "userspace/requests/watch_request.h"

#include "userspace/watch/enrolment.h"

static Watch *enrol_for_run(const CommandRequest *request, Json *asked)
{
    RunInfo model = run_info_read(asked);
    model.cgroup = field_text(request->fields, "cgroup") ?: "";
    model.late = false;
    return enrol_new_run(request->incoming->watches, &model, request->incoming->peer->pid,
                         command_request_error(request));
}

/* Returns NULL after a failure, and also for a pattern, which has no one watch. */
static Watch *enrol(const CommandRequest *request)
{
    WatchTable *table = request->incoming->watches;
    GError **error = command_request_error(request);
    const char *cgroup = field_text(request->fields, "cgroup");
    bool forgets = field_flag(request->fields, "forget");
    if (field(request->fields, "run"))
        return enrol_for_run(request, field(request->fields, "run"));

    if (cgroup && strchr(cgroup, '*'))
        enrol_by_pattern(table, request->worker, cgroup, !forgets, error);
    else if (forgets)
        fail(error, "only a pattern can be forgotten; a run ends with its processes");
    else if (cgroup)
        return enrol_cgroup(table, cgroup, error);
    else
        return enrol_process(table, request->worker, (pid_t)field_int(request->fields, "pid"),
                             error);
    return NULL;
}

static void describe_new_watch(Watch *watch, void *data)
{
    CommandRequest *request = data;
    if (watch_failure(watch)) {
        fail(command_request_error(request), "%s", watch_failure(watch)->message);
    } else if (watch_runs(watch)->len > 0) {
        const Run *run = watch_runs(watch)->pdata[0];
        json_put_int(request->reply, "run", recorder_run(run_recorder(run)));
        json_put_int(request->reply, "tree", run_tree(run));
        json_put_text(request->reply, "session", run_context(run)->run);
    }
    command_request_finish(request);
}

void watch_request_begin(CommandRequest *request)
{
    g_autoptr(Watch) watch = enrol(request);
    if (watch)
        watch_submit(watch, JOB_URGENT, describe_new_watch, request);
    else
        command_request_finish(request);
}

static void end_if_meant(Watch *watch, void *data)
{
    CommandRequest *request = data;
    const Run *run = watch_runs(watch)->len ? watch_runs(watch)->pdata[0] : NULL;
    if (run && recorder_run(run_recorder(run)) == field_int(request->fields, "run")) {
        monitor_tell(request->worker->monitor, &(MonitorRequest){REQUEST_FREE_RESERVE}, NULL);
        watch_end(watch, WATCH_FINISH, command_request_error(request));
    }
    command_request_finish(request);
}

void watch_request_end(CommandRequest *request)
{
    int tree = (int)field_int(request->fields, "tree");
    g_autoptr(Watch) watch = watch_table_find(request->incoming->watches, tree);
    if (watch)
        watch_submit(watch, JOB_URGENT, end_if_meant, request);
    else
        command_request_finish(request);
}

/* Of the options of `run`, a user may give only those that make the gate stricter. */
void watch_request_launch(CommandRequest *request)
{
    RunInfo model = {.late = true,
                     .contain = field_flag(request->fields, "contain"),
                     .untrusted_prompt = field_flag(request->fields, "untrusted_prompt")};
    g_autoptr(Watch) watch = enrol_child(
        request->incoming->watches, request->worker, request->incoming->peer,
        (pid_t)field_int(request->fields, "pid"), &model, command_request_error(request));
    if (watch)
        watch_submit(watch, JOB_URGENT, describe_new_watch, request);
    else
        command_request_finish(request);
}

static void flush(Watch *watch, void *data)
{
    CommandRequest *request = data;
    watch_flush(watch, command_request_error(request));
    command_request_finish(request);
}

void watch_request_flush(CommandRequest *request)
{
    int tree = (int)field_int(request->fields, "tree");
    g_autoptr(Watch) watch = watch_table_find(request->incoming->watches, tree);
    if (watch && watch_user(watch) == request->incoming->peer->uid)
        watch_submit(watch, JOB_URGENT, flush, request);
    else
        command_request_finish(request);
}
