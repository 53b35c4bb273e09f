/* The cgroup that holds one run, so that it is watched from its first exec and can be ended whole.
 */
#pragma once

#include "correlator/base/base.h"

typedef struct {
    char *path;
    int lock; /* shows that its run is alive */
} Cgroup;

/* Where cgroup v2 is mounted, or NULL. */
char *cgroup_mount(GError **error);

/*
 * Makes one below the caller's own, so that the caller's limits still apply. Those that killed runs
 * left there are emptied and removed.
 */
Cgroup *cgroup_create(GError **error);

/* Moves the calling process in. Sets errno on failure. */
bool cgroup_enter(const Cgroup *self);

/* Kills all that is in it and waits for that. Returns how many processes there were. */
guint cgroup_empty(const Cgroup *self);

/* Empties and removes it only if a killed run left it, and says so if it held processes. */
void cgroup_remove_if_abandoned(const char *path);

/* Empties and removes it. */
void cgroup_destroy(Cgroup *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cgroup, cgroup_destroy)
