/* Finds the git repository that a folder belongs to, as git does. */
#pragma once

#include "userspace/probe/user_files.h"

typedef struct {
    char *top;    /* of the work tree */
    char *folder; /* the one that has its config and its refs */
    char *config; /* the text; NULL outside a repository */
} Repository;

/* The work tree's .git, or if that is a file, as in a linked work tree or a submodule, the folder
 * that it names. */
char *repository_own_folder(const UserFiles *files, const char *top);

Repository repository_find(const UserFiles *files, const char *cwd);
void repository_clear(Repository *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Repository, repository_clear)

/*
 * An object with the work tree's `top` and the `branch` that is checked out, as far as there is
 * one. If the folder is not the top, `oldest` says since when it has held anything.
 */
Json *repository_describe(const UserFiles *files, const char *cwd);
