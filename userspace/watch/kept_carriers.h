/*
 * Keeps in the store which of a user's files a secret has reached, and which secrets lie in unusual
 * places, so that their other sessions know of both. It holds paths, and no value.
 */
#pragma once

#include "userspace/watch/run.h"

extern const RunPart kept_carriers_part;

/* For a file that the step's secret has just been written to. */
void kept_carriers_add(Run *run, const KernelEvent *write, const TaintStep *step);

/* For a secret's own file. */
void kept_carriers_add_secret(Run *run, const KernelEvent *open, const char *path);

/* An object with the `secret` that reached the file, and whether it was `encoded`; or NULL. The
 * file's generation may be 0 for any. */
Json *kept_carriers_find(const Run *run, FileId file);

/* Likewise, for a file that was written at that path and has been removed. */
Json *kept_carriers_find_gone(const Run *run, const char *path);

/* For an archive with that secret in it, by git's id. */
void kept_carriers_add_blob(const Run *run, const char *id, const char *secret);

/* The path of that secret, or NULL. */
char *kept_carriers_find_blob(const Run *run, const char *id);

void kept_carriers_remove(const Run *run, FileId file);
