/* Keeps the kernel's marks of protected files up to date with what the correlator works out. */
#pragma once

#include "userspace/watch/run.h"

extern const RunPart file_protection_part;

/* Call before a harness is answered. `session` is the one that it reported for, or NULL. */
void file_protection_update(Run *run, const Session *session);

/* The folders of the workspace, and the paths that are opened to a call. */
GPtrArray *file_protection_list_open_places(const Run *run);

/* Whether the path is marked as protected, and is not opened to any call. */
bool file_protection_covers(const Run *run, const char *path);

/* The path of a KERNEL_PROTECTED event in full, if the kernel gave it from the home folder; or
 * NULL. */
char *file_protection_full_path(const Run *run, const KernelEvent *event);
