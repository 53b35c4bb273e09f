/* Takes one kernel event into its run, and acts on it. */
#pragma once

#include "userspace/watch/run.h"

extern const RunPart kernel_intake_part;

/* Redacts an event whose times are by boot_clock(), and records it. Its argv may be changed. */
void run_take_kernel(Run *run, const KernelEvent *event);
