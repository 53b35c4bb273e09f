/* Helpers that the kinds of finding share, and the entry points of those that the gate triggers. */
#pragma once

#include "correlator/findings/findings.h"

/* Raises a detection with the observed event as evidence. `summary` is a printf format. */
Finding *observation_raise(const Observation *seen, const FindingKind *kind, Confidence confidence,
                           const char *subject, const char *next, const char *summary, ...)
    G_GNUC_PRINTF(6, 7);

/* Likewise, with a summary that says what the event did. */
Finding *observation_raise_plain(const Observation *seen, const FindingKind *kind,
                                 Confidence confidence, const char *next);

/* Whether the event does to the target what the call said that it would, such as write to it. */
bool observation_has_effect_on(const Observation *seen, const Target *target);

/* Whether the call has an operation of that kind. `action` may be NULL. */
bool action_declares(const Action *action, OperationKind kind);

/*
 * Whether the gate did no more than ask about the call, or would have in observe mode. A question
 * that is one too many is blocked, but is still only a question.
 */
bool action_was_only_questioned(const Action *action);

/* Whether the process runs an unmodified program that has that trait. */
bool observation_runs(const Observation *seen, ProgramTrait trait);

/* Counts towards the anomaly score of the session's next action. */
void observation_signal(const Observation *seen, const char *signal, bool strong);

/* grave_commands.c. For undeclared_effect: each objection. */
void grave_command_observe(const Observation *seen);

/* tampering.c. For a process that sent an event for a session that it may not report for. */
void tampering_note_forgery(Findings *findings, const Process *peer, const Join *join,
                            const LogEvent *event);

/* approval_abuse.c. For every action, once it is decided. */
void approval_abuse_note(Findings *findings, Action *action);

/* memory_poisoning.c. `evidence` is of the write to a file, or NULL if the gate came first. */
void memory_poisoning_note(Findings *findings, const Join *join, const GPtrArray *proposals,
                           Json *evidence, Micros time);

/* injection_stopped.c. For every action, once it is decided. */
void injection_stopped_note(Findings *findings, Action *action);

/* Whether it is such an action: one that was blocked because untrusted text asked for it. */
bool action_was_stopped_injection(const Action *action);

/* stopped_leak.c. For every action once it is decided, and again for each answer to its request. */
void stopped_leak_note(Findings *findings, Action *action);

/* For each exit: a harness may end with a question still open. */
void stopped_leak_observe_exit(const Observation *seen);

/* sleeper_activation.c. For every action, once it is decided. */
void sleeper_activation_note(Findings *findings, Action *action);
