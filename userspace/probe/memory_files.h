/* Reads the files that harnesses load as their memory, and no others. */
#pragma once

#include "userspace/probe/text_probe.h"

#define MEMORY_FILES_MAX 64
#define MEMORY_FILE_BYTES_MAX ((gsize)256 << 10)

/*
 * A list of that one file. Its text is empty unless it is a regular file, is a memory file by the
 * policy, and leads to no secret. The text of a file over the limit is one byte over it too.
 */
FileList *memory_file_read(const TextProbe *probe, const char *path);

/*
 * Likewise for all that a session in `cwd` loads. It looks in `cwd`, above it, and in `folders`.
 * There {name} stands for the workspace's name, and {slug} for its whole path written with dashes.
 */
FileList *memory_files_find(const TextProbe *probe, const char *cwd, const char *const *folders);
