/* Files that a harness shows its model with no hook: skills, commands, attachments, transcripts. */
#pragma once

#include "correlator/base/json.h"
#include "correlator/policy/policy.h"
#include "userspace/probe/user_files.h"

typedef struct {
    const char *path;
    const char *pattern; /* for the files in the folder at `path`; NULL for the file there */
    guint64 tail;        /* how many bytes to read from a file's end; 0 to read from its start */
} FileQuery;

/* An object with `files`, each with its `path` and `text`, and `cut`. It never reads a secret. */
Json *harness_files_read(const UserFiles *files, const Policy *policy, const char *home,
                         FileQuery query);
