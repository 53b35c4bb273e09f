#include "userspace/watch/shared_cgroup.h"

#include "userspace/watch/kernel_intake.h"

#define USERS_MAX 256

Run *runs_find_process(const GPtrArray *runs, guint32 pid)
{
    EACH (Run, run, runs)
        if (host_process(run_host(run), pid))
            return run;
    return NULL;
}

static Run *find_user(const GPtrArray *runs, guint32 uid)
{
    EACH (Run, run, runs)
        if (run_context(run)->uid == uid)
            return run;
    return NULL;
}

static Run *find_event(const GPtrArray *runs, const KernelEvent *event)
{
    if (event->kind != KERNEL_CLOSE)
        return runs_find_process(runs, event->kind == KERNEL_FORK ? event->parent : event->pid);

    EACH (Run, run, runs)
        if (host_follows_socket(run_host(run), event->socket))
            return run;
    return NULL;
}

/*
 * Whether the process stays in its run although it executes as another user. What a harness or a
 * user's own program starts stays theirs, even through sudo. What root starts may be anybody's.
 */
static bool is_work_of_owner(const Process *process, guint32 owner)
{
    for (const Process *each = process; each; each = each->parent)
        if (each->reports_for_session || each->join.action ||
            (owner != 0 && each->execs > 0 && each->user == owner))
            return true;
    return false;
}

/*
 * Whether root has done nothing in the run but start this process, as a container's runtime does.
 */
static bool has_only_launched(const Run *run, const Process *process)
{
    if (!process || run_context(run)->uid != 0 || session_was_reported(run_first_session(run)))
        return false;
    if (process->execs == 0 && !process->parent)
        return false;

    guint line_of_descent = 0;
    for (const Process *each = process; each; each = each->parent)
        line_of_descent += !each->exited;
    return line_of_descent == host_process_count(run_host(run));
}

static Run *add_run(GPtrArray *runs, const RunInfo *model, guint32 uid, GError **error)
{
    if (runs->len == USERS_MAX) {
        fail(error, "more than %d users share the cgroup", USERS_MAX);
        return NULL;
    }

    Run *run = run_begin(run_worker(runs->pdata[0]), *model, uid, error);
    if (run)
        g_ptr_array_add(runs, run);
    return run;
}

/* Records an exit in the one run, and a birth without a parent in the other. */
static void move_process(Run *from, Run *to, const KernelEvent *exec)
{
    const Process *process = host_process(run_host(from), exec->pid);
    KernelEvent event = {.time = exec->time, .pid = exec->pid, .kind = KERNEL_FORK, .count = 1};
    event.started = process ? process->started - run_clock_offset(from) : 0;
    run_take_kernel(to, &event);
    if (!process)
        return;

    event.kind = KERNEL_EXIT;
    event.started = 0;
    run_take_kernel(from, &event);
}

Run *shared_cgroup_route(GPtrArray *runs, const RunInfo *model, const KernelEvent *event)
{
    Run *run = runs->len > 1 ? find_event(runs, event) : NULL;
    run = run ?: runs->pdata[0];
    guint32 owner = run_context(run)->uid;
    if (event->kind != KERNEL_EXEC)
        return run;
    if (event->uid == owner) {
        run_retry_owner(run, (pid_t)event->pid);
        return run;
    }

    const Process *process = host_process(run_host(run), event->pid);
    if (is_work_of_owner(process, owner))
        return run;

    Run *own = find_user(runs, event->uid);
    if (!own && (owner == NO_OWNER || has_only_launched(run, process))) {
        run_take_owner(run, event->uid);
        return run;
    }

    g_autoptr(GError) failure = NULL;
    if (own)
        run_retry_owner(own, (pid_t)event->pid);
    else
        own = add_run(runs, model, event->uid, &failure);
    if (!own) {
        run_note_gap(run, GAP_LIMIT, failure->message);
        return run;
    }
    move_process(run, own, event);
    return own;
}
