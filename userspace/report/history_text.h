/* Printing the steps of a history. */
#pragma once

#include "userspace/report/history.h"

/* `step` is from step_describe(). An action comes with its cause, its scores and its reasons. */
void history_show_step(const History *self, Json *step, int indent);

/* With what people have decided about it. */
void history_show_finding(Json *finding, int indent);

/* Adds to a step's description before it is printed. */
typedef void StepAmendFunc(const Step *step, Json *description, void *data);

/*
 * Prints the decisions or the inputs among `steps` as a JSON array, one by one, so that they are
 * never all in memory as objects. `amend` may be NULL.
 */
void steps_show_json(const GPtrArray *steps, bool decisions, StepAmendFunc *amend, void *data);
