/* Giving up what root may do. Call these while the process has one thread. */
#pragma once

#include "userspace/probe/account.h"

/*
 * Keeps what the monitor needs once the sensor is loaded. With `clears_up`, it can also still
 * remove what `run` made in a user's folders.
 */
bool privileges_keep_for_monitor(bool clears_up, GError **error);

/*
 * Becomes `worker` for good, with no capability. With `reader`, files are opened with that user's
 * rights, though the user can neither signal nor trace the process.
 */
bool privileges_give_up(const Account *worker, const Account *reader, GError **error);

/* Keeps only the capabilities to read, write and give away any file. */
bool privileges_keep_for_files(GError **error);

/* Drops every capability for good, but keeps the user and the groups. */
bool privileges_give_up_capabilities(GError **error);

/* From now on the process can use the descriptors that it has, and open no file or connection. */
bool privileges_filter_calls(GError **error);

/* For the supervisor of a `run`: to read a held call, find its file, ask the sensor, and kill. */
bool privileges_keep_for_supervisor(GError **error);
