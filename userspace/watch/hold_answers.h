/* A run's part in the guard: it tells the kernel how to guard, and passes on the answers. */
#pragma once

#include "userspace/watch/run.h"

extern const RunPart hold_answers_part;

/* Has the monitor guard the run's cgroup, if it has one of its own. */
void hold_answers_begin_guard(Run *run, bool has_cgroup);

/* Records the gap `unguarded`. */
void hold_answers_note_failure(const Run *run, const char *why);

/* Sends a request, and records that gap if it fails. */
void hold_answers_tell_monitor(const Run *run, const MonitorRequest *request);

/*
 * Gives the kernel the run's guard mode. Call it after anything that may change what is allowed.
 * `session` may be NULL for the run's first.
 */
void hold_answers_update_guard(Run *run, const Session *session);

/* Exempts from all holds the harness that `caller` reports for. */
void hold_answers_exempt_harness(Run *run, pid_t caller);

/* Answers a repeated question whose process has ended, and returns whether it was one. */
bool hold_answers_settle_stray(Run *run, const KernelEvent *hold);

/*
 * For a hold or a move that the correlator is about to take: has the process's cgroup guarded if
 * need be, and notes in the event what became of that, and whether an answer would come too late.
 */
void hold_answers_prepare(Run *run, KernelEvent *event);

/* Gives the kernel the answer to a KERNEL_HOLD that the correlator has just taken. */
void hold_answers_pass_on(Run *run, const KernelEvent *hold);
