/* What /proc tells of processes that are already running. */
#pragma once

#include <sys/types.h>

#include "correlator/base/base.h"

/* The time since boot, suspends included. The kernel's events go by it. */
Micros boot_clock(void);

typedef struct {
    pid_t pid, parent;
    uid_t uid, effective_uid;
    Micros started; /* by boot_clock() */
} Running;

/* False if it has ended. */
bool procfs_read(pid_t pid, Running *process);

/* Whether the process still runs. Its start time tells it from a later one with the same pid. */
bool procfs_still_runs(const Running *process);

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

/* Adds every process's pid to a set. */
void procfs_list_pids(GHashTable *pids);

/* Orders two Running by their start, for g_array_sort(). */
int procfs_compare_age(const void *a, const void *b);

/* The bytes of an entry such as "cmdline", with a NUL after them. `size` may be NULL. */
char *procfs_entry(pid_t pid, const char *name, gsize *size);

/* The variables of a process, each ending in a NUL. It is empty if they can't be read. */
GString *procfs_environment(pid_t pid);

/* A variable's value, which points into such an environment; or NULL. */
const char *procfs_variable(const GString *environment, const char *name);

/* HOME if it is an absolute path in UTF-8, else NULL. */
const char *procfs_home(const GString *environment);

/* These return NULL if it has ended. */
char *procfs_cgroup(pid_t pid);
char *procfs_link(pid_t pid, const char *name);
