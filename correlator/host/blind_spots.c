#include "correlator/host/blind_spots.h"

#include <sys/wait.h>

#include "correlator/base/paths.h"
#include "correlator/process/peer_auth.h"
#include "correlator/session/session.h"

#define HOOKS_OFF "a harness worked with its hooks off, so its calls were not gated"

/* A harness may run the user's own hooks, in shells, a moment before it calls Sidelight's. */
#define FIRST_HOOK_GRACE (4 * SECOND)

/* The harness at or above a process, whether or not its hook has called. */
static Process *harness_of(Process *process)
{
    while (process && !process->is_harness_process)
        process = process->parent;
    return process;
}

/* Between turns, a shell that the harness starts is the user's own `!command`. */
static void note_shell(const Observation *seen, bool call_is_open)
{
    Process *process = seen->process;
    bool harness_starts_shell = seen->event->kind == KERNEL_EXEC && process->parent &&
                                process->parent->is_harness_process && process->image->shell &&
                                !process->image->lone_shell;
    if (!harness_starts_shell || seen->join.action)
        return;

    if (!session_is_in_turn(seen->join.session))
        process->by_user = true;
    else if (!call_is_open)
        process->unannounced = true;
}

static bool is_work(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    const char *path = event->kind == KERNEL_UNLINK ? event->path : observation_written_path(seen);
    return event->kind == KERNEL_SEND ||
           (path && path_within(path, session_objective(seen->join.session)->workspace));
}

static bool writes_transcript(const Observation *seen)
{
    const char *path = observation_written_path(seen);
    return path && path_matches_any(path, seen->context->policy->places.transcripts, NULL);
}

/*
 * Work between turns is either the user's own `!command` or a harness whose hooks are off. Only a
 * later call of the hook tells them apart. So the harness is marked as awaiting one, and if it
 * exits with that mark, there is a gap.
 */
static void note_missing_hook_call(const Observation *seen)
{
    Process *process = seen->process;
    Process *harness = process->by_user && is_work(seen) ? harness_of(process->parent) : NULL;

    /* The user's own hooks for a session's end may outlast Sidelight's. */
    if (harness && !session_has_ended(seen->join.session))
        harness->awaits_hook_call = true;

    bool may_be_harness =
        process->is_harness_process || (process->image->script && !process->by_user);
    if (may_be_harness && !process->reports_for_session && writes_transcript(seen))
        process->awaits_hook_call = true;
}

/* A harness above the process that keeps a conversation and has never called its hook, or NULL. */
static Process *unheard_harness_above(const Process *process)
{
    Process *above = process->parent;
    while (above && !above->reports_for_session && !above->awaits_hook_call)
        above = above->parent;
    return above && above->is_harness_process && !above->reports_for_session ? above : NULL;
}

static bool hands_over_conversation(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    return event->kind == KERNEL_CONNECT && event->outcome == OUTCOME_DONE && event->outside &&
           !event->peer_watched && event->path &&
           path_matches_any(event->path, seen->context->policy->places.servers, NULL);
}

/* Returns a description of the work that the hook did not report, or NULL. */
static const char *find_silence(const Observation *seen, bool call_is_open)
{
    note_shell(seen, call_is_open);
    if (seen->join.action)
        return NULL;

    note_missing_hook_call(seen);
    if (seen->process->unannounced && is_work(seen))
        return "the harness ran a command that its hook did not report";
    if (seen->event->kind == KERNEL_EXIT && seen->process->awaits_hook_call)
        return HOOKS_OFF;
    if (hands_over_conversation(seen))
        return "a harness handed its work to a background server that is not watched";
    return NULL;
}

/*
 * Whether a hook has exited without reaching the daemon. One that a signal ended does not count:
 * its harness cancelled it, together with the call.
 */
static bool is_exit_of_unconnected_hook(const Observation *seen)
{
    Process *process = seen->process;
    if (seen->event->kind != KERNEL_EXIT || !process->image->hook || process->reached_daemon)
        return false;
    if (seen->context->imported || !WIFEXITED(seen->event->status))
        return false;

    const Process *principal = peer_principal(process);
    return principal != process &&
           (principal->reports_for_session || principal->is_harness_process);
}

/* Whether the event starts crontab, at or the like, other than to list or remove jobs. */
static bool schedules_work(const Observation *seen)
{
    const Image *image = seen->process->image;
    if (seen->event->kind != KERNEL_EXEC ||
        !program_is(seen->context->policy, TRAIT_SCHEDULER, image->name))
        return false;
    for (char **word = image->argv; *word; word++)
        if (is_one_of(*word, "-l -r -c -d -V --help --version"))
            return false;
    return true;
}

static const char *describe_io_uring(const Context *context)
{
    if (context->with_lsm)
        return "io_uring was used to make links, or for something newer than the sensor";
    return "files or sockets were used through io_uring, which the tracepoint back end can't "
           "follow";
}

/* The name to blame in a gap. It is the harness's script or argv[0], not its interpreter. */
static const char *program_of(Process *process)
{
    const Image *image = (harness_of(process) ?: process)->image;
    return path_leaf(image->script ?: image->argv[0] ?: image->exe);
}

bool blind_spot_in(const Observation *seen, bool call_is_open, Gap *gap)
{
    /* This comes first, because it also keeps notes on the process and so must see every event. */
    const char *silence = find_silence(seen, call_is_open);

    if (seen->event->kind == KERNEL_IO_URING && seen->event->operation)
        *gap = (Gap){GAP_IO_URING, describe_io_uring(seen->context)};
    else if (is_exit_of_unconnected_hook(seen))
        *gap = (Gap){GAP_HOOK_UNHEARD, "a hook could not reach the daemon, so a prompt, a call or "
                                       "a result was not recorded"};
    else if (silence)
        *gap = (Gap){GAP_HOOK_SILENT, silence, program_of(seen->process)};
    else if (schedules_work(seen))
        *gap = (Gap){GAP_DAEMON, "work was handed to cron, at or systemd, where it is not watched"};
    else
        return false;
    return true;
}

void awaited_hook_note(AwaitedHook *self, const Observation *seen)
{
    const Image *image = seen->process->image;
    if (seen->event->kind != KERNEL_EXEC || !image->shell || image->lone_shell || seen->join.action)
        return;
    if (self->harness && !self->harness->reports_for_session)
        return;

    Process *harness = unheard_harness_above(seen->process);
    if (!harness)
        return;
    process_unref(self->harness);
    *self = (AwaitedHook){process_ref(harness), seen->event->time + FIRST_HOOK_GRACE};
}

bool awaited_hook_is_overdue(const AwaitedHook *self, Micros now, Gap *gap)
{
    if (!self->harness || self->harness->reports_for_session || now < self->due)
        return false;
    *gap = (Gap){GAP_HOOK_SILENT, HOOKS_OFF, program_of(self->harness)};
    return true;
}

void awaited_hook_clear(AwaitedHook *self)
{
    g_clear_pointer(&self->harness, process_unref);
}

void awaited_hook_archive(AwaitedHook *self, Archive *archive)
{
    process_archive(archive, &self->harness);
    ARCHIVE(archive, self->due);
}
