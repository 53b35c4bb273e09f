/*
 * With neither `lsm` nor a supervisor, the kernel judges a removal by its path as it was typed.
 * This finds those that reached a protected file through a symbolic link, and records a gap for
 * them.
 */
#pragma once

#include "userspace/watch/run.h"

extern const RunPart linked_changes_part;

void linked_changes_follow(Run *run, const KernelEvent *event);
