/* The way of one kernel event into its run. */
#pragma once

#include "userspace/watch/run.h"

/* Redacts an event whose times are by boot_clock(), and records it. Its argv may be changed. */
void run_take_kernel(Run *run, const KernelEvent *event);
