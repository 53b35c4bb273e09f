/*
 * What one run's agent finds in place: the hook, and the managed settings that call it. They exist
 * only in a mount namespace of the agent's own, so nobody's settings change.
 */
#pragma once

#include "correlator/base/base.h"

/* One harness's managed settings, as the agent is to find them. */
typedef struct {
    const char *folder; /* directly in /etc */
    const char *path;
    char *text;               /* NULL to leave the file as it is; empty to hide it */
    const char *drop_in_path; /* or NULL */
    char *drop_in_text;
} ManagedSettings;

typedef struct MountNamespace MountNamespace;

/* `socket` is where the hook finds a daemon that is already up, or NULL. */
MountNamespace *mount_namespace_new(const char *socket, GError **error);

/* Takes over the texts, and makes sure that there is a folder to mount on. */
bool mount_namespace_add_settings(MountNamespace *self, ManagedSettings settings, GError **error);

void mount_namespace_free(MountNamespace *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MountNamespace, mount_namespace_free)

/* For the process that is about to become the agent. */
bool mount_namespace_enter(const MountNamespace *self, GError **error);

const char *mount_namespace_socket(const MountNamespace *self);

/* The folder that holds sidelight-hook. */
const char *mount_namespace_programs(const MountNamespace *self);

/* The sidelight-hook that was installed beside this program. */
char *hook_beside_program(GError **error);
