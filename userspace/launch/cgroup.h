/* The cgroup that holds one run, so that it is watched from its first exec and can be ended whole.
 */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "correlator/base/base.h"

typedef struct {
    char *path;
    int lock; /* a descriptor whose flock shows that the run is alive */
} Cgroup;

/* Where cgroup v2 is mounted, or NULL. */
char *cgroup_mount(GError **error);

/*
 * Makes one below the caller's own, so that the caller's limits still apply. Those that killed runs
 * left there are emptied and removed.
 */
Cgroup *cgroup_create(GError **error);

/*
 * Notes on the cgroup itself which user the run is for. A daemon's monitor reads it there, because
 * the run's request reaches it only through the worker, which it does not trust.
 */
bool cgroup_note_owner(const Cgroup *self, uid_t uid, const char *home, GError **error);

typedef struct {
    uid_t uid;
    int lock; /* the descriptor on which the `run` process has the cgroup open */
    char home[PATH_MAX];
} CgroupOwner;

/* Reads that note. Fails if there is none, or if anybody but root could have written it. */
bool cgroup_read_owner(const char *path, CgroupOwner *owner, GError **error);

/* Adds to a set the pids of the processes in a cgroup and below it. */
void cgroup_list_members(const char *path, GHashTable *pids);

/* Moves the calling process in. Sets errno on failure. */
bool cgroup_enter(const Cgroup *self);

/* Kills all that is in it and waits for that. Returns how many processes there were. */
guint cgroup_empty(const Cgroup *self);

/* Empties and removes it only if a killed run left it, and says so if it held processes. */
void cgroup_remove_if_abandoned(const char *path);

/* Empties and removes it. */
void cgroup_destroy(Cgroup *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cgroup, cgroup_destroy)
