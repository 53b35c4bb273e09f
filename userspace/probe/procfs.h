/* What /proc tells of processes that are already running. */
#pragma once

#include <sys/types.h>

#include "correlator/events/kernel_event.h"

/* Fills in what the event's process has used so far. False if it is gone. */
bool procfs_read_usage(KernelEvent *event);

typedef struct {
    pid_t pid, parent;
    uid_t uid;
    Micros started; /* since boot */
} Running;

/* False if it has ended. */
bool procfs_read(pid_t pid, Running *process);

/* Every process, oldest first. */
GArray *procfs_list(void);

/* The exec that made the event's process what it is. */
KernelEvent *procfs_read_exec(const KernelEvent *event);

/* These return NULL if it has ended. */
char *procfs_cgroup(pid_t pid);
char *procfs_link(pid_t pid, const char *name);

/* The identity of an open file as the kernel has it. On overlays and Btrfs, stat() gives another.
 */
FileId procfs_identify(int fd);
