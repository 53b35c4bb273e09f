/* Records one kernel event in its run, and does what it calls for, such as answering a hold. */
#pragma once

#include "userspace/watch/run.h"

extern const RunPart kernel_intake_part;

/* Redacts an event whose times are by boot_clock(), and records it. Its argv may be changed. */
void run_take_kernel(Run *run, const KernelEvent *event);
