/* Has the inspector look at a file or a push, before the correlator takes the event that is about
 * it. */
#pragma once

#include "userspace/watch/run.h"

extern const RunPart looks_part;

/* For the read of a file. If that is worth a look, it records what was found. */
void looks_follow_read(Run *run, const KernelEvent *event);

/*
 * For a held command. If that is a push of a secret, returns an object with the `secret` and its
 * `place`; else NULL.
 */
Json *looks_at_push(Run *run, const KernelEvent *command);
