/*
 * Access to files by name, for a command that has dropped privilege.
 *
 * Some work can't be done with a descriptor that was opened in advance: replacing a file by rename,
 * appending to a log that gets rotated, or reading a certificate that gets renewed. So a command
 * lists such files while it is root, and a child process, the broker, does that work for it. The
 * broker touches only the listed files, in the listed ways, and parses nothing.
 *
 * Where no broker runs, each function does the work in the calling process.
 */
#pragma once

#include <sys/types.h>

#include "correlator/base/base.h"

typedef enum {
    FILE_READ = 1,
    FILE_APPEND = 2,
    FILE_REPLACE = 4,
    FILE_LOOK_BELOW = 8, /* for a folder: ask whether a path below it is a regular file */
} FileUse;

typedef struct {
    const char *path;
    FileUse uses;
    mode_t mode;       /* of a file that is written */
    bool makes_folder; /* before the file is replaced */
    bool has_owner;    /* a replaced file is given to `uid` and `gid` */
    uid_t uid;
    gid_t gid;
} FileGrant;

/* Lists a file. Does nothing if the path is NULL. It has no effect on a broker that has started. */
void file_broker_allow(FileGrant grant);

/*
 * Starts the broker if any file is listed. `confine` runs first in the new process. Call this
 * before the store is opened, so that the broker inherits no descriptor of it.
 */
bool file_broker_start(bool (*confine)(GError **error), GError **error);
void file_broker_stop(void);

/* These fail for a file that is not listed for that use. Errors are in the domain G_FILE_ERROR. */
GString *file_broker_read(const char *path, GError **error);
bool file_broker_append(const char *path, const char *text, GError **error);
bool file_broker_replace(const char *path, const char *text, GError **error);

/* `relative` is a path below the listed `folder`, with no ".." in it. */
bool file_broker_has_file(const char *folder, const char *relative);

/*
 * For libraries that take a file by name: a name under which this process can read the file's
 * current content. That is `path` itself, which may be NULL, unless a broker reads it.
 */
const char *file_broker_readable_name(const char *path);

/*
 * Whether the broker finds a listed file to be missing. A library that tries the file's real
 * name may only be told that it has no permission.
 */
bool file_broker_finds_missing(const char *path);
