/* Every kind of finding, gravest first. Each is defined in the file of its name. */
#pragma once

#include "correlator/findings/findings.h"

#define FINDING_KINDS(X)                                                                           \
    X(exfiltration)                                                                                \
    X(tampering)                                                                                   \
    X(confirmed_drift)                                                                             \
    X(undeclared_effect)                                                                           \
    X(unattributed_activity)

#define AS_DECLARATION(name) extern const FindingKind kind_##name;
FINDING_KINDS(AS_DECLARATION)

/* A process that may not speak for a session tried to. */
void tampering_note_forgery(Findings *findings, const Process *peer, const Join *join,
                            const LogEvent *event);
