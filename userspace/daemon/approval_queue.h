/* A run's calls that wait for an operator's approval. */
#pragma once

#include "userspace/daemon/run.h"

/* `why_not` is NULL if the call may run. The answer is in the journal, but not yet committed. */
typedef void ReleaseFunc(void *data, Run *run, const char *why_not);

/* Holds a call until it is answered or its time is up. With nobody to ask, it is released at once.
 */
void approval_queue_hold(Run *run, const Action *action, bool approver_is_present,
                         ReleaseFunc *release, void *data);

/* Turns away the calls whose time is up. */
void approval_queue_expire(Run *run);

/* Turns away all of them, because the run ends or is handed on. */
void approval_queue_dismiss(Run *run);

/* Notes that the harness has run a call which it had to ask its own user about. */
void approval_queue_note_consent(const Run *run, const Action *action);

/* Appends to an array the pending requests, in a batch for each session. */
void approval_queue_list(const Run *run, Json *batches);

/* Answers the request or the batch with that id. Returns how many requests that was. */
guint approval_queue_answer(Run *run, const char *id, bool granted, const char *by);
