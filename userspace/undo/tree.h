/*
 * The latest version of everything in the workspace, and of what has been opened to a call. It
 * leaves out dependencies, build output and caches. inotify says where to look again.
 */
#pragma once

#include "userspace/undo/checkout.h"

typedef struct Tree Tree;

typedef struct {
    char *path;
    Version *before, *after;
} Change;

Change *change_new(const char *path, Version *before, Version *after);
void change_free(Change *self);

/* It lives as long as the process, and so must the three. */
Tree *tree_new(const UserFiles *files, const Policy *policy, Vault *vault);

/* Takes in a file or a folder, by its real path. What is there already counts as no change. */
void tree_add_root(Tree *self, const char *path, bool is_users);

/* Has the next update look at that path, or at everything. */
void tree_suspect(Tree *self, const char *path);
void tree_suspect_all(Tree *self);

/* Looks again, and returns an array of each Change since the last update. It copies nothing. */
GPtrArray *tree_update(Tree *self);

/* The files and new folders that have been written since the last update or the last call of this.
 */
GPtrArray *tree_list_written(Tree *self);

/* As tree_update(), for those paths alone. */
GPtrArray *tree_update_paths(Tree *self, const GPtrArray *paths);

/* Works out anew which files are the user's work. Call it once the changes have their `is_users`.
 * Returns whether anything has changed. */
bool tree_find_work(Tree *self, const GPtrArray *changes);

/* Copies the versions that git could not restore, the smallest first. */
void tree_save(Tree *self);

/* The innermost working tree that holds the path, or NULL. */
const Checkout *tree_checkout_of(const Tree *self, const char *path);

/* Each Checkout. */
const GPtrArray *tree_checkouts(const Tree *self);

/* Whether the path was a repository's top when it was taken in: a root, or one with no remote. */
bool tree_had_history(const Tree *self, const char *path);

/* False if the workspace has more files than the tree may hold. */
bool tree_is_whole(const Tree *self);

/* NULL if nothing is known to be there. */
const Version *tree_version_of(const Tree *self, const char *path);

/* An older file of the user's in the path's folder that has the version's content, or NULL. */
const Version *tree_find_twin(const Tree *self, const char *path, Version *version);

/* Path → Version, for each that `is_work`. */
GHashTable *tree_work(const Tree *self);

/* Takes the sentences that say what is not covered. Each is given only once. */
GPtrArray *tree_take_notes(Tree *self);

/* If the file at the path still has that content, makes it the user's work and returns true. */
bool tree_adopt_copy(Tree *self, const char *path, const git_oid *id);
