/* What a file, a link or a folder was at one moment. NULL stands for none. */
#pragma once

#include <sys/stat.h>

#include "userspace/undo/vault.h"

/* What a path is to git. */
typedef enum {
    PLACE_IN_TREE,
    PLACE_IN_GIT,     /* any other file in a .git folder */
    PLACE_GIT_OBJECT, /* it never changes, so its name stands for its content */
    PLACE_GIT_INDEX,
} GitPlace;

typedef struct {
    guint32 mode; /* with its type */
    gint64 size;
    gint64 written, changed; /* in nanoseconds */
    guint64 inode;
    GitPlace place;
    git_oid id;      /* git's hash of its content, or zero */
    guint32 entries; /* of an index: a checksum of what it lists, or 0 */
    int held;        /* an index stays open, and is copied only if a call replaces it; else -1 */

    gint64 written_by_user; /* when the last version was written that no call had changed */

    bool is_fresh; /* it was seen so soon after a write that another may not show in its times */
    bool is_users; /* it is from before the session, or builds on work that is */
    bool is_tracked;
    bool is_clean; /* it is what the index has */
    bool is_blob;  /* git has had this very content, so it needs no copy of its own */
    bool is_ignored;
    bool is_work;            /* it is the user's, and git could not restore it */
    bool was_work_elsewhere; /* and a call moved it here, so its name says nothing of its worth */
    bool was_begun_anew;     /* the next version has little of it, and is no copy of another file */
    bool has_moved;          /* it has left its path, and lives on at another */
} Version;

Version *version_new(const struct stat *status, GitPlace place);
Version *version_ref(Version *self);
void version_unref(Version *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Version, version_unref)

/* What is at the path now, with its hash unless it is too large. */
Version *version_of_path(const UserFiles *files, const char *path, gint64 most_bytes);

GitPlace git_place_of(const char *path);

/* The .git folder that the path is or lies in, or NULL. */
char *git_folder_of(const char *path);

/* An object's name below objects/, such as "pack/pack-1f….idx". */
const char *git_object_name(const char *path);

static inline bool version_is_folder(const Version *self)
{
    return self && S_ISDIR(self->mode);
}

static inline bool version_has_id(const Version *self)
{
    return self && !git_oid_is_zero(&self->id);
}

/* Whether the file has not been touched since the version was taken. */
bool version_is_current(const Version *self, const struct stat *status);

/* Whether they are the same file on the disk, unchanged though perhaps renamed. */
bool versions_are_one_file(const Version *one, const Version *other);

/* Whether they have the same type, mode and content, as far as that is known. */
bool versions_match(const Version *one, const Version *other);

/* The content or the link's target at the path. NULL if that is no longer this version. */
GBytes *version_read(const Version *self, const UserFiles *files, const char *path);

/* Sets the id from what is at the path. */
void version_hash(Version *self, const UserFiles *files, const char *path);

/* Copies what is at the path to the vault. */
bool version_save(Version *self, const UserFiles *files, const char *path, Vault *vault);

Json *version_to_json(const Version *self);
Version *version_from_json(Json *object, GitPlace place);
