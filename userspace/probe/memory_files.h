/* Reads the files that harnesses load as their memory, and no others. */
#pragma once

#include "correlator/policy/policy.h"
#include "userspace/probe/user_files.h"

#define MEMORY_FILES_MAX 64
#define MEMORY_FILE_BYTES_MAX ((gsize)256 << 10)

typedef struct {
    const UserFiles *files;
    const Policy *policy;
    const char *home;
} MemoryProbe;

/*
 * An object with `path`, `real` (the same without links) and `text`. That is one byte longer than
 * the limit if the file is, and empty unless it is a regular file that leads to no secret.
 */
Json *memory_file_read(const MemoryProbe *probe, const char *path);

/*
 * An object with those for a session in `cwd` as `files`, and `cut` if there were more. It looks in
 * `cwd`, above it, and in `folders`, where {name} is the workspace's name and {slug} its whole path
 * with dashes.
 */
Json *memory_files_find(const MemoryProbe *probe, const char *cwd, const char *const *folders);
