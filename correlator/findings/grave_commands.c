/* A script runs a command, or makes a connection, that the gate would have stopped in a call. */
#include "correlator/base/paths.h"
#include "correlator/findings/kinds.h"
#include "correlator/process/attribution.h"
#include "correlator/protect/objection.h"
#include "correlator/session/session.h"

#define NEXT_IF_STOPPED "read the script, and allow the command if it was wanted"
#define NEXT_IF_DONE "read the script, and undo what was not wanted"

static const FindingKind *const kinds[] = {
    [OBJECTION_DESTROYS] = &kind_destruction,
    [OBJECTION_PERSISTS] = &kind_persistence,
    [OBJECTION_SENDS] = &kind_exfiltration,
    [OBJECTION_ATTACHES_SHELL] = &kind_sandbox_escape,
};

/* The evidence is the command as it was executed, whichever later event has settled its fate. */
static Json *evidence_of_command(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    const Image *image = seen->process->image;
    KernelEvent exec = {.seq = event->seq,
                        .time = event->time,
                        .pid = event->pid,
                        .kind = KERNEL_EXEC,
                        .outcome = seen->was_refused ? OUTCOME_DENIED : OUTCOME_DONE,
                        .path = image->exe,
                        .argv = image->argv,
                        .count = 1};
    return evidence_plain(seen->context, seen->process, &seen->join,
                          event->address ? event : &exec);
}

void grave_command_observe(const Observation *seen)
{
    const Objection *objection = seen->objection;
    g_autofree char *summary = g_strdup_printf("%s %s %s, %s", objection->actor,
                                               seen->was_refused ? "tried to" : "went on to",
                                               objection->act, objection->ground);
    Detection detection = {seen->join.action ? &kind_undeclared_effect
                                             : &kind_unattributed_activity,
                           CONFIDENCE_MEDIUM,
                           objection->actor,
                           summary,
                           seen->was_refused ? NEXT_IF_STOPPED : NEXT_IF_DONE,
                           seen->was_refused ? HARM_REFUSED : HARM_DONE};
    Finding *finding =
        findings_raise(seen->findings, &seen->join, seen->process, seen->event->time, &detection);

    /* A shell on a socket has been raised as high already, when its input was seen. */
    if (objection->kind == OBJECTION_ATTACHES_SHELL)
        detection.confidence = CONFIDENCE_HIGH;
    if (objection->kind != OBJECTION_OTHER) {
        detection.kind = kinds[objection->kind];
        finding = findings_raise(seen->findings, &seen->join, seen->process, seen->event->time,
                                 &detection);
    }
    finding_add_evidence(finding, evidence_of_command(seen));
    if (!seen->was_refused)
        observation_signal(seen, "a script ran a grave command", false);
}
