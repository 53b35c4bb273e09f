/* A run's part in the guard: it tells the kernel how to guard, and passes on the answers. */
#pragma once

#include "userspace/watch/run.h"

/* Has the monitor guard the run's cgroup, if it has one of its own. */
void hold_answers_begin_guard(Run *run, const char *cgroup);

/* The run could not be guarded. */
void hold_answers_note_failure(const Run *run, const char *why);

/* After anything that may change what is allowed. `session` may be NULL for the first. */
void hold_answers_update_guard(Run *run, const Session *session);

/* Spares the harness that `caller` speaks for all questions. */
void hold_answers_exempt_harness(Run *run, pid_t caller);

/* For a KERNEL_HOLD that the correlator has just taken. */
void hold_answers_pass_on(Run *run, const KernelEvent *hold);

/* What the session has not yet been told of refusals, for the model and for the user; or false. */
bool hold_answers_take_notifications(Run *run, const Session *session, char **for_model,
                                     char **for_user);
