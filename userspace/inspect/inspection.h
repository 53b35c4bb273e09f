/* What the inspector has at hand, and its search for values in a text. */
#pragma once

#include <git2.h>

#include "correlator/policy/policy.h"
#include "userspace/probe/user_files.h"
#include "userspace/record/redact.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_repository, git_repository_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_object, git_object_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_commit, git_commit_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_tree, git_tree_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_blob, git_blob_free)

typedef struct {
    const UserFiles *files;
    const Policy *policy;
    const char *home;
    Redactor *redactor;
    Json *values; /* a mark, in decimal → the path of its secret */
} Inspection;

typedef struct {
    char *value;        /* plain, however it was found */
    const char *secret; /* its path, or TOKEN_PATH if only its shape is known */
    guint64 mark;
} FoundValue;

/* The first few FoundValue in the bytes, each once. */
GPtrArray *inspection_find_values(const Inspection *self, const char *bytes, gsize size);

/* The repository that the folder is in, or NULL. */
git_repository *inspection_open_repository(const Inspection *self, const char *folder);
