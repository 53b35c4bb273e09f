/* Attacks on Sidelight itself. */
#include "correlator/findings/kinds.h"

void tampering_note_forgery(Findings *findings, const Process *peer, const Join *join,
                            const LogEvent *event)
{
    const char *what = event->kind == LOG_INPUT ? field_text(event->fields, "source")
                                                : log_kind_names[event->kind];
    g_autofree char *summary = g_strdup_printf(
        "a process that is not the harness sent a %s event for session %s; it was refused", what,
        event->session);
    Claim claim = {&kind_tampering, CONFIDENCE_HIGH, NULL, summary,
                   "end the session, and treat what started that process as hostile"};
    Finding *finding = findings_raise(findings, join, peer->incident, event->time, &claim);
    KernelEvent sent = {.kind = KERNEL_SEND,
                        .time = event->time,
                        .pid = peer->pid,
                        .count = 1,
                        .seq = field_int(field(event->fields, STAMP), "seq")};
    finding_add_evidence(finding, evidence_new(peer, join, &sent, "sent a forged %s event", what));
}

const FindingKind kind_tampering = {"tampering", "ASI03", "AML.T0081", NULL};
