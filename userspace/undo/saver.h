/*
 * The saver is the process that keeps copies of one user's files, and puts them back. It has that
 * user's rights to files, but the user can neither signal nor trace it. It answers one request at a
 * time:
 *
 *     sync    Takes in new `roots`, and finds out what has changed: everywhere with `look`, and
 * else where inotify or `touches` say. It replies before it copies, unless `saves_first` is set.
 *     undo    See undoing.h.
 *     list    Likewise.
 */
#pragma once

#include "correlator/policy/policy.h"
#include "userspace/probe/user_files.h"

typedef struct {
    int socket;
    int vault; /* from vault_open_part() */
    const UserFiles *files;
    const Policy *policy;
    const char *home;
} SaverSetup;

/* Exits when the other side has closed the socket. */
_Noreturn void saver_serve(const SaverSetup *setup);
