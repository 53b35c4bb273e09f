/*
 * What one run's agent finds in place: the hook, and the managed settings that call it. They exist
 * only in a mount namespace of the agent's own, so nobody's settings change.
 */
#pragma once

#include "correlator/base/base.h"

#define STAGE_FOLDER_PREFIX "/run/sidelight-"

typedef struct Stage Stage;

/* `socket` is where the hook finds a daemon that is already up, or NULL. */
Stage *stage_new(const char *socket, bool observe, GError **error);
void stage_free(Stage *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stage, stage_free)

/* For the process that is about to become the agent. */
bool stage_enter(const Stage *self, GError **error);

const char *stage_socket(const Stage *self);

/* The folder that holds sidelight-hook. */
const char *stage_programs(const Stage *self);

/* The sidelight-hook that was installed beside this program. */
char *hook_beside_program(GError **error);
