/* Work on files by descriptor, so that no link which an agent has planted is followed. */
#pragma once

#include <git2.h>

#include "userspace/probe/user_files.h"

/* A file descriptor that is closed with its scope, or -1. */
typedef int Descriptor;
void descriptor_close(Descriptor *fd);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Descriptor, descriptor_close)

/* A path to the open file, or with `name` to an entry of the open folder, for what takes only
 * paths. */
char *descriptor_path(int fd, const char *name);

/* Gives the open file a name in `folder`. Sets errno on failure. */
bool descriptor_link(int file, int folder, const char *name);

bool files_are_same(int one, int other);

/* Opens one of the user's paths, which may have no link in it. Returns -1 on failure. */
int open_without_links(const UserFiles *files, const char *path, int flags);

/* The names in a folder, sorted. */
GPtrArray *folder_list(int folder);

/* The first `size` bytes of the file, or NULL if it has fewer. */
GBytes *file_read(int file, gsize size);

/* NULL if the object is missing, or does not match its id. */
GBytes *blob_read(git_odb *odb, const git_oid *id);
