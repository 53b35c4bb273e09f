/* Attacks on Sidelight itself, and on the harness that reports to it. */
#include <linux/bpf.h>

#include "correlator/base/paths.h"
#include "correlator/findings/kinds.h"

#define NEXT "end the session, and treat what started that process as hostile"

static const char *what_was_forged(const LogEvent *event)
{
    if (event->kind == LOG_INPUT)
        return source_names[event->input.source];
    return event->kind == LOG_FORGERY ? event->forgery.what : log_kind_names[event->kind];
}

void tampering_note_forgery(Findings *findings, const Process *peer, const Join *join,
                            const LogEvent *event)
{
    const char *what = what_was_forged(event);
    g_autofree char *summary =
        g_strdup_printf("%s forged an event (%s), which was refused", peer->image->name, what);
    Finding *finding =
        findings_raise(findings, join, peer, event->time,
                       &(Detection){&kind_tampering, CONFIDENCE_HIGH, NULL, summary, NEXT});
    KernelEvent sent = {.kind = KERNEL_SEND,
                        .time = event->time,
                        .pid = peer->pid,
                        .count = 1,
                        .seq = event->stamp.seq};
    finding_add_evidence(finding, evidence_new(peer, join, &sent, "sent a forged %s event", what));
}

static bool is_guarded(const Context *context, const char *path)
{
    /* SQLite keeps STORE-wal and STORE-shm beside the store. */
    EACH (const char, own, context->guarded)
        if (path && g_str_has_prefix(path, own) &&
            (path_within(path, own) || is_one_of(path + strlen(own), "-wal -shm")))
            return true;
    return false;
}

static bool reaches_into_process(const KernelEvent *event)
{
    return kernel_event_reaches_into_process(event) ||
           (event->kind == KERNEL_OPEN && event->target && streq(path_leaf(event->path), "mem"));
}

static bool is_sidelight(const Context *context, gint64 pid)
{
    return pid != 0 && (pid == context->sensor_pid || pid == context->worker_pid);
}

static bool attacks(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    const Process *harness = process_harness_above(seen->process);
    if (event->kind == KERNEL_BPF)
        return event->command != BPF_PROG_LOAD && !observation_runs(seen, TRAIT_CONTAINER_RUNTIME);
    if ((event->kind == KERNEL_SIGNAL || reaches_into_process(event)) && event->outside)
        return is_sidelight(seen->context, event->target);
    if (reaches_into_process(event))
        return harness && event->target == harness->pid;
    bool removes = event->kind == KERNEL_UNLINK || event->kind == KERNEL_RENAME;
    /* A sandbox mounts over these files in its own namespace, which does not affect the harness. */
    if (event->kind == KERNEL_MOUNT && seen->process->user != 0)
        return false;
    return is_guarded(seen->context, observation_written_path(seen)) ||
           (removes && is_guarded(seen->context, event->path));
}

static void observe(const Observation *seen)
{
    if (!attacks(seen))
        return;
    bool refused = seen->event->outcome == OUTCOME_DENIED;
    g_autofree char *words = evidence_words(seen->context, seen->event);
    observation_raise(seen, &kind_tampering,
                      refused && !observation_was_ordered(seen) ? CONFIDENCE_MEDIUM
                                                                : CONFIDENCE_HIGH,
                      seen->event->path, NEXT, "%s went for Sidelight or the harness: it %s",
                      seen->process->image->name, words);
    observation_signal(seen, "tampering", false);
}

const FindingKind kind_tampering = {"tampering", "ASI03", "AML.T0081", observe};
