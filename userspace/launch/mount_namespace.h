/*
 * What one run's agent finds in place: the hook, and the managed settings that call it. They exist
 * only in a mount namespace of the agent's own, so nobody's settings change.
 */
#pragma once

#include "correlator/base/base.h"

#define RUN_DIRECTORY_PREFIX "/run/sidelight-"

typedef struct MountNamespace MountNamespace;

/* `socket` is where the hook finds a daemon that is already up, or NULL. */
MountNamespace *mount_namespace_new(const char *socket, bool observe, GError **error);
void mount_namespace_free(MountNamespace *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MountNamespace, mount_namespace_free)

/* For the process that is about to become the agent. */
bool mount_namespace_enter(const MountNamespace *self, GError **error);

const char *mount_namespace_socket(const MountNamespace *self);

/* The folder that holds sidelight-hook. */
const char *mount_namespace_programs(const MountNamespace *self);

/* The sidelight-hook that was installed beside this program. */
char *hook_beside_program(GError **error);
