/* Tells from a kernel event that something happened which Sidelight could not follow. */
#pragma once

#include "correlator/process/observation.h"

/* Returns true and sets `gap` if the event shows one. `call_is_open` is for the whole run. */
bool blind_spot_in(const Observation *seen, bool call_is_open, Gap *gap);

/*
 * A harness that has run a command, and has yet to call its hook for the first time. Its exit would
 * show the gap, but a background server outlives its conversations, so it is given a deadline.
 */
typedef struct {
    Process *harness; /* or NULL */
    Micros due;
} AwaitedHook;

void awaited_hook_note(AwaitedHook *self, const Observation *seen);

/* Returns true and sets `gap`, which is valid until `self` is cleared, if the deadline has passed.
 */
bool awaited_hook_is_overdue(const AwaitedHook *self, Micros now, Gap *gap);

void awaited_hook_clear(AwaitedHook *self);
void awaited_hook_archive(AwaitedHook *self, Archive *archive);
