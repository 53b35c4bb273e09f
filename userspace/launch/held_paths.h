/* Finds the file that another process names in a system call, as the kernel will for that process.
 */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "correlator/base/base.h"

typedef struct {
    int folder;      /* the process's descriptor, or AT_FDCWD */
    guint64 address; /* of the path, in its memory */
    bool follows_link;
} PathArgument;

typedef struct {
    int descriptor; /* O_PATH: of the file, or of its folder if it is new; or -1 */
    bool is_new;
    char name[NAME_MAX + 1];
} HeldPath;

void held_path_clear(HeldPath *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HeldPath, held_path_clear)

/* `process` is a descriptor of /proc/PID. Returns 0, or the number of the error. */
int held_path_find(HeldPath *self, pid_t pid, int process, PathArgument argument);
