#include "correlator/host/blind_spots.h"

#include <sys/wait.h>

#include "correlator/base/paths.h"
#include "correlator/gate/session.h"
#include "correlator/host/peer_auth.h"

/* A shell that the harness starts outside any call, and that then does work, was a call unheard. */
static bool is_unannounced_work(const Observation *seen, bool call_is_open)
{
    const KernelEvent *event = seen->event;
    Process *process = seen->process;
    const Session *session = seen->join.session;
    bool harness_starts_shell = event->kind == KERNEL_EXEC && process->parent &&
                                process->parent->own_work && process->image->shell &&
                                !process->image->lone_shell;
    if (harness_starts_shell && !call_is_open)
        process->unannounced = !session_has_spoken(session) || session_was_prompted(session);
    if (!process->unannounced || seen->join.action)
        return false;

    const char *path = event->kind == KERNEL_UNLINK ? event->path : observation_written_path(seen);
    return event->kind == KERNEL_SEND ||
           (path && path_within(path, session_objective(session)->workspace));
}

/* A hook that a signal ended was called off by its harness, together with the call. */
static bool is_end_of_unheard_hook(const Observation *seen)
{
    Process *process = seen->process;
    if (seen->event->kind != KERNEL_EXIT || !process->image->hook || process->heard)
        return false;
    if (seen->context->imported || !WIFEXITED(seen->event->number))
        return false;

    const Process *principal = peer_principal(process);
    return principal != process && (principal->harness || principal->own_work);
}

static bool may_relay_secret(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    Process *process = seen->process;
    if (event->kind == KERNEL_CONNECT && event->outside && event->outcome == OUTCOME_DONE)
        process->has_relay = true;
    return seen->context->contain && !seen->context->with_lsm && process->has_relay &&
           process->taint;
}

static const char *describe_io_uring(const Context *context)
{
    if (context->with_lsm)
        return "links were made through io_uring, which the sensor does not follow";
    return "files or sockets were used through io_uring, which the tracepoint back end can't "
           "follow";
}

bool blind_spot_in(const Observation *seen, bool call_is_open, Gap *gap)
{
    /* These two also note what the process has become, so both must see every event. */
    bool unannounced = is_unannounced_work(seen, call_is_open);
    bool relays = may_relay_secret(seen);

    if (seen->event->kind == KERNEL_IO_URING && seen->event->number)
        *gap = (Gap){GAP_IO_URING, describe_io_uring(seen->context)};
    else if (is_end_of_unheard_hook(seen))
        *gap = (Gap){GAP_HOOK_UNHEARD, "a hook could not reach the daemon, so a prompt, a call or "
                                       "a result was not recorded"};
    else if (unannounced)
        *gap = (Gap){GAP_HOOK_SILENT, "the harness ran a command that its hook did not report"};
    else if (relays)
        *gap = (Gap){GAP_UNIX_RELAY, "a process with a secret has a Unix socket to the outside, "
                                     "which the tracepoint back end can't close"};
    else
        return false;
    return true;
}
