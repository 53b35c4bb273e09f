/* A run's calls that wait for an operator's approval. */
#pragma once

#include "userspace/watch/run.h"

extern const RunPart approval_queue_part;

/* `why_not` is NULL if the call may run. The answer is in the journal, but not yet committed. */
typedef void ReleaseFunc(void *data, Run *run, const char *why_not);

/*
 * Holds a call until it is answered or its time is up. With nobody to ask, it is released at once.
 */
void approval_queue_hold(Run *run, const Action *action, bool approver_is_present,
                         ReleaseFunc *release, void *data);

/* Whether the call may run only once somebody approves it. */
bool approval_queue_awaits(const Action *action);

/*
 * Call when an action gets a result. If the harness had to ask its user, this records their
 * approval.
 */
void approval_queue_note_consent(const Run *run, const Action *action);

/* Call at the end of a turn. Each such call counts as denied, unless it started a process. */
void approval_queue_note_refusals(const Run *run, const Session *session);

/* Appends to an array the pending requests, in a batch for each session. */
void approval_queue_list(const Run *run, Json *batches);

/* Answers the request or the batch with that id. Returns how many requests that was. */
guint approval_queue_answer(Run *run, const char *id, bool granted, const char *by);
