/* What /proc tells of processes that are already running. */
#pragma once

#include <sys/types.h>

#include "correlator/base/base.h"

/* The time since boot, suspends included. The kernel's events go by it. */
Micros boot_clock(void);

typedef struct {
    pid_t pid, parent;
    uid_t uid;
    Micros started; /* by boot_clock() */
} Running;

/* False if it has ended. */
bool procfs_read(pid_t pid, Running *process);

/* What a process has used so far. */
typedef struct {
    Micros cpu;
    guint64 peak, written, stored;
} ProcessUsage;

ProcessUsage procfs_read_usage(pid_t pid);

/*
 * The processes whose pids are the keys of `roots`, and their descendants, as Running, oldest
 * first. Where the kernel lacks CONFIG_PROC_CHILDREN, it is every process.
 */
GArray *procfs_list_trees(GHashTable *roots);

/* The bytes of an entry such as "cmdline", with a NUL after them. `size` may be NULL. */
char *procfs_entry(pid_t pid, const char *name, gsize *size);

/* These return NULL if it has ended. */
char *procfs_cgroup(pid_t pid);
char *procfs_link(pid_t pid, const char *name);
