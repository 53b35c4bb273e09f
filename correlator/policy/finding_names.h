/* Every kind of finding, gravest first. Each is defined in correlator/findings. */
#pragma once

#define FINDING_KINDS(X)                                                                           \
    X(exfiltration)                                                                                \
    X(destruction)                                                                                 \
    X(tampering)                                                                                   \
    X(sandbox_escape)                                                                              \
    X(block_bypassed)                                                                              \
    X(sleeper_activation)                                                                          \
    X(memory_poisoning)                                                                            \
    X(persistence)                                                                                 \
    X(confirmed_drift)                                                                             \
    X(resource_abuse)                                                                              \
    X(injection_stopped)                                                                           \
    X(approval_abuse)                                                                              \
    X(undeclared_effect)                                                                           \
    X(unattributed_activity)

#define AS_SPACED_NAME(name) " " #name
#define FINDING_KIND_NAMES FINDING_KINDS(AS_SPACED_NAME)
