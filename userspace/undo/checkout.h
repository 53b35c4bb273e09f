/*
 * What git knows of one working tree, read with libgit2. That runs no hook, filter or other program
 * which the repository's settings name.
 */
#pragma once

#include "userspace/undo/version.h"

typedef struct Checkout Checkout;

/* Call once, before any other use of libgit2. git's global settings are looked for in `home`. */
void checkouts_prepare(const char *home);

/* NULL if libgit2 can't read it. */
git_repository *checkout_open_repository(const UserFiles *files, const char *top);

/* `top` is a folder that has a .git. */
Checkout *checkout_new(const UserFiles *files, const char *top);
void checkout_free(Checkout *self);

const char *checkout_top(const Checkout *self);

/* Reads the index again if it has been replaced. Returns whether what it lists, or HEAD, has
 * changed. */
bool checkout_refresh(Checkout *self);

/* A path at which the index and HEAD differ. */
typedef struct {
    char *path; /* from the top */
    git_oid id;
    bool was_only_in_index; /* when the index was read, the file lacked the change */
} Staged;

/* The Staged that the last refresh found to be neither in the index nor committed any more. */
const GPtrArray *checkout_unstaged(const Checkout *self);

/* False if its index has a format that libgit2 can't read. Then no file counts as tracked. */
bool checkout_is_readable(const Checkout *self);

/* False if the commits or the rules for ignoring can't be read, as in a container. */
bool checkout_is_understood(const Checkout *self);

/* True too if that can't be told. */
bool checkout_has_remote(const Checkout *self);

/* These take absolute paths. `self` may be NULL. */
bool checkout_tracks(const Checkout *self, const char *path);
bool checkout_tracks_any_in(const Checkout *self, const char *folder);
bool checkout_ignores(const Checkout *self, const char *path);
bool checkout_index_has(const Checkout *self, const char *path, const Version *version);
bool checkout_has_staged(const Checkout *self, const char *path);

/* Whether a merge, or the like, has stopped half-way, and the version is as that left it. */
bool checkout_is_left_by_merge(const Checkout *self, const char *path, const Version *version);

/* Sets whether the version is tracked and clean. If it is one of git's blobs, it gets that id. */
void checkout_compare(const Checkout *self, const char *path, Version *version);

/* Whether a blob of git's holds the version. Where files are converted, that can only be assumed.
 */
bool checkout_has_content(const Checkout *self, const Version *version);
bool checkout_has_blob(const Checkout *self, const git_oid *id);

/* NULL if it has no such blob. */
GBytes *checkout_read_blob(const Checkout *self, const git_oid *id);

/* As index_checksum_of_file(), but it does not read the checkout's own index again. */
guint32 checkout_index_checksum(const Checkout *self, int file);
