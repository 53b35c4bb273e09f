/* Printing the steps of a history. */
#pragma once

#include "userspace/report/history.h"

/*
 * An action is shown with its cause, its scores and its reasons. An input is shown with
 * `whole_text`, or if that is NULL, with the start of its text.
 */
void history_show_step(const History *self, const Step *step, const char *whole_text, int indent);

/* Shows a finding in one line, followed by its triage. */
void history_show_finding(const StoredFinding *finding, int indent);

/* Adds to a step's description before it is printed. */
typedef void StepAmendFunc(const Step *step, Json *description, void *data);

/*
 * Prints the decisions or the inputs among `steps` as a JSON array, one by one, so that they are
 * never all in memory as objects. `amend` may be NULL.
 */
void steps_show_json(const GPtrArray *steps, bool decisions, StepAmendFunc *amend, void *data);
