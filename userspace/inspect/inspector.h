/*
 * The inspector reads a user's files, with that user's rights, and says whether they hold a secret.
 * The worker, which can open no file, starts one for a run when it first needs it. It knows the
 * values only as the redactor does, by their fingerprints and marks.
 *
 * Each request is an object, sent as in undo/message.h. One with `redactor` and `values`, which
 * maps each mark to its secret's path, replaces what it knows. The rest is one of these:
 *
 *     file: a path             → see file_look.h
 *     push: argv, and folder   → see push_look.h
 *     secret: a path, and workspace → see published.h
 */
#pragma once

#include "correlator/policy/policy.h"
#include "userspace/probe/user_files.h"

void inspector_serve(int socket, const UserFiles *files, const Policy *policy, const char *home);
