/* Finds where a command takes effect: by its words, its variables, and the commands around it. */
#pragma once

#include "correlator/call/programs/invocation.h"

/* Gives a place to the command's own operations, among those of the call from `first` on. */
void locate_operations(Invocation *self, guint first);

/* Keeps the context that a command such as `kubectl config use-context` selects for later ones. */
void locate_note_selection(Invocation *self, Row row);

/* Keeps an exported NAME=value for later calls, if it names a host, a context or a profile. */
void locate_note_export(Invocation *self, const char *assignment);

/* Keeps the branch that the command checks out, for later commands in its folder. */
void locate_note_branch(Invocation *self, const char *branch);

/* The branch that the session checked out last in the command's folder, or NULL. */
const char *locate_branch(const Invocation *self);

/* Notes a file of variables that the shell reads, such as .env.production. */
void locate_note_source(Invocation *self, const char *path);
