/*
 * Files as one process sees them, which in a container is not as the host does. Every path is
 * looked up inside that process's root, links included, and with the caller's own rights.
 */
#pragma once

#include <sys/types.h>

#include "correlator/events/kernel_event.h"

typedef struct {
    int root;
    char *mounts; /* its mountinfo */
    bool is_host; /* its root is the caller's own */
} UserFiles;

/* Needs the right to look into the process. 0 stands for the caller. */
bool user_files_open(UserFiles *self, pid_t pid, GError **error);
void user_files_clear(UserFiles *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(UserFiles, user_files_clear)

/*
 * Returns an O_PATH descriptor, or -1. Really opening a device or a pipe could block or have side
 * effects.
 */
int user_files_find(const UserFiles *self, const char *path, bool follow);

/* At most `most` bytes of a regular file, as valid UTF-8; NULL for anything else. */
char *user_files_read(const UserFiles *self, const char *path, gsize most);

/* Likewise, from its end. */
char *user_files_read_tail(const UserFiles *self, const char *path, gsize most);

/* The path with no link in it, or NULL. */
char *user_files_real_path(const UserFiles *self, const char *path);

/* Likewise for a path whose last names may not exist. Those are kept as they are. */
char *user_files_real_start(const UserFiles *self, const char *path);

/* The path that a symbolic link names, which need not exist. NULL if it is no link. */
char *user_files_link_target(const UserFiles *self, const char *link);

#define FILE_ABSENT G_MAXINT64

typedef struct {
    Micros born; /* or last written, on a file system that does not record it */
    Micros written;
    Micros changed; /* moving it or giving it a second name counts too */
} FileTimes;

/* The times of an entry in a folder. All are FILE_ABSENT if there is none. */
FileTimes user_files_times(const UserFiles *self, const char *folder, const char *name);

/* The identity of a file as the kernel has it. On overlays and Btrfs, stat() gives another. */
FileId user_files_identify(const UserFiles *self, int handle);

typedef struct {
    GPtrArray *paths;
    guint most;
    guint names_read;
    bool cut; /* there was more than could be looked at */
} Matches;

/*
 * Adds what matches `pattern` in `folder`. Only the pattern has wildcards; the folder is taken
 * literally.
 */
void user_files_match(const UserFiles *self, const char *folder, const char *pattern,
                      Matches *matches);

/* The first `most` paths in `folder` that match one of `patterns`, which spaces separate. */
GPtrArray *user_files_match_any(const UserFiles *self, const char *folder, const char *patterns,
                                guint most);

/* The paths of all that is in a folder, up to a limit. */
GPtrArray *user_files_list(const UserFiles *self, const char *folder);

/*
 * As user_files_match(), for a policy's pattern that starts with / or ~. Returns false for any
 * other.
 */
bool user_files_match_rooted(const UserFiles *self, const char *pattern, const char *home,
                             Matches *matches);
