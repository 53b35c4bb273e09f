/*
 * Several users may execute programs in a cgroup that an operator has enrolled. Each user there
 * gets a run of their own, so that none reads another's prompts, or has another's memory and
 * grants.
 */
#pragma once

#include "userspace/watch/run.h"

/* Of a tree's runs, the one that has the process alive, or NULL. */
Run *runs_find_process(const GPtrArray *runs, guint32 pid);

/*
 * The run that an event belongs to. A user's first exec makes them the owner of a run that has
 * none, or adds a run to `runs`.
 */
Run *shared_cgroup_route(GPtrArray *runs, const RunInfo *model, const KernelEvent *event);
