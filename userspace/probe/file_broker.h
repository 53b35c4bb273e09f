/*
 * Access to files by name, for a command that has dropped privilege.
 *
 * Descriptors that are opened in advance are not enough. A command may read more transcripts than
 * it can hold open, replace a file by rename, append to a log that gets rotated, or read a
 * certificate that gets renewed. So it lists its files while it is root, and a child process, the
 * broker, does that work for it. The broker touches only the listed files, in the listed ways, and
 * parses nothing.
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
    FILE_OPEN = 16,    /* for an input: open it for reading, or ask whether it is a regular file */
    FILE_CONNECT = 32, /* for a daemon's socket; the listed path may be a pattern with * */
    FILE_MATCH = 64,   /* for a pattern with * and {a,b}: ask whether any path fits it */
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

typedef struct {
    bool (*confine)(GError **error); /* runs first in the new process */
    void (*tidy)(const void *data);  /* runs there once the command has ended; or NULL */
    const void *data;
} BrokerSetup;

/*
 * Starts the broker, unless it would have nothing to do. Call this before the store is opened, so
 * that the broker inherits no descriptor of it.
 */
bool file_broker_start(const BrokerSetup *setup, GError **error);
void file_broker_stop(void);

/* These fail for a file that is not listed for that use. Errors are in the domain G_FILE_ERROR. */
GString *file_broker_read(const char *path, GError **error);
bool file_broker_append(const char *path, const char *text, GError **error);

/* Replaces a regular file atomically. A device or a pipe, such as /dev/stdout, is written to. */
bool file_broker_replace(const char *path, const char *text, GError **error);

/* For inputs. One that is not listed is tried with this process's own rights. */
int file_broker_open(const char *path, GError **error);
bool file_broker_is_regular(const char *path);

/* As dial(). The daemon takes the caller to be whoever connected, so it sees root. */
int file_broker_dial(const char *socket, int seconds);

bool file_broker_has_match(const char *pattern);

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
