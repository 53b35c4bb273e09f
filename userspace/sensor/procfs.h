/* What /proc tells of processes that are already running. */
#pragma once

#include "correlator/kernel_event.h"

/* Fills in what the event's process has used so far. False if it is gone. */
bool procfs_read_usage(KernelEvent *event);
