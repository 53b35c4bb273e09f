/* The branches and tags that git creates, forces and deletes. */
#pragma once

#include "correlator/call/programs/invocation.h"

/* Notes the branch that the command creates, if any. */
void git_refs_note_new_branch(Invocation *self);

/* Notes the branch that the command checks out, to which a later push may go without naming it. */
void git_refs_note_switch(Invocation *self);

/* Adds the operations of `git push`. If `is_sent`, a plain push has its operation already. */
void git_refs_read_push(Invocation *self, Row row, bool is_sent);
