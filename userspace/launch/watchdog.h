/* A process that waits for `run` to die, and then ends the agent, which nothing would be watching.
 */
#pragma once

#include "userspace/launch/cgroup.h"
#include "userspace/launch/mount_namespace.h"

typedef struct Janitor Janitor;

/* Call before the store or the sensor is opened, so that it holds neither. */
Janitor *janitor_hire(Cgroup *cgroup, Stage *stage, GError **error);
void janitor_dismiss(Janitor *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Janitor, janitor_dismiss)
