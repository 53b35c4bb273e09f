/*
 * Notices that a process got a taint by an event that was lost, so that the guard can fail closed.
 * bpf/guard.h explains the counting.
 */
#pragma once

#include "correlator/process/process.h"

/* Stands for the path of a secret whose read was lost. */
#define UNKNOWN_SECRET_PATH "what may be a secret, read while events were lost"

typedef struct LostSteps LostSteps;

LostSteps *lost_steps_new(void);
void lost_steps_free(LostSteps *self);

/* Notes that events may be missing between the last one and `now`. */
void lost_steps_note_loss(LostSteps *self, Micros now);

/* Counts the event's step, and sets its `lost_steps` and `lost_write`. */
void lost_steps_take(LostSteps *self, Process *process, KernelEvent *event);

bool lost_steps_any_since(const LostSteps *self, Micros time);

void lost_steps_archive(LostSteps *self, Archive *archive);
