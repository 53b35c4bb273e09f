/*
 * Anybody may come to execute in a cgroup that an operator has had watched. Each user there gets a
 * run of their own, so that none reads another's prompts, or has another's memory and grants.
 */
#pragma once

#include "userspace/watch/run.h"

/* Of a tree's runs, the one that has the process alive, or NULL. */
Run *runs_find_process(const GPtrArray *runs, guint32 pid);

/* The run that is to take an event. A user's first exec gives a run its owner, or adds one to
 * `runs`. */
Run *shared_cgroup_route(GPtrArray *runs, const RunInfo *model, const KernelEvent *event);
