/*
 * The monitor's own record of each watched tree. The worker chooses what is watched, but all that
 * is recorded here comes from the kernel or from root.
 *
 * Each record is a file, so that helpers can add to it (see owners.h). A daemon keeps the files
 * beside its pinned sensor, where its successor finds them. A `run` keeps them in memory.
 */
#pragma once

#include "userspace/monitor/protocol.h"
#include "userspace/sensor/sensor.h"

/* The start of a tree's file. It never changes. */
typedef struct {
    TreeKind kind;
    Running founder; /* as in BeginTreeRequest; its pid is 0 if there is none */
    uid_t uid;       /* of the owner, unless it is TREE_SHARED */
    guint64 cgroup_id;
    char cgroup[PATH_MAX];
    char home[PATH_MAX]; /* only for TREE_OF_RUN */
} TreeRecord;

typedef struct Trees Trees;

/* `folder` is the daemon's, or NULL for a `run`. The records of other sensors there are removed. */
Trees *trees_new(Sensor *sensor, const char *folder, GError **error);
void trees_free(Trees *self);

/* Removes all records, when the sensor leaves the kernel. */
void trees_remove_all(Trees *self);

/*
 * Records a new tree, and has the kernel watch its cgroup if it has one. The monitor of a `run`
 * accepts only that run's own cgroup.
 */
bool trees_begin(Trees *self, const BeginTreeRequest *request, GError **error);
void trees_end(Trees *self, guint tree);

bool trees_read(const Trees *self, guint tree, TreeRecord *record, GError **error);

/* As trees_read(), but returns a new descriptor for the tree's file, or -1. */
int trees_open(const Trees *self, guint tree, TreeRecord *record, GError **error);

/* Whether the kernel watches the process in that tree. */
bool trees_has_member(const Trees *self, TreeMember member);

/* The environment of such a process as /proc has it, or NULL. Reading it may block. */
GString *trees_read_environment(const Trees *self, TreeMember member, GError **error);

/* The kernel's id for a cgroup, or 0 if there is no such cgroup. */
guint64 cgroup_id_at(const char *path);
