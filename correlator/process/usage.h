/*
 * What each action's processes have used. The figures are the processes' own, so no cgroup
 * controller is needed.
 */
#pragma once

#include "correlator/events/kernel_event.h"

typedef struct {
    Micros cpu;
    guint64 peak;            /* the most memory that any one process had */
    guint64 written, stored; /* bytes to any descriptor, and to disk */
} Spending;

typedef struct Usage Usage;
typedef struct Process Process;
typedef struct Session Session;
typedef struct Action Action;

/* Of one action, or of all else in a session. */
struct Usage {
    const Session *session;
    const Action *action;
    Spending spent;
    guint processes, living;
    guint idle_forks; /* since a process last executed */
    Micros idle_since;
    guint stray_deletions;
    bool changed;
};

void usage_archive(Archive *archive, Usage **usage);
void spending_archive(Archive *archive, Spending *spending);
