/* Learns from git's own output which remotes the project has, and when nothing is uncommitted. */
#pragma once

#include "correlator/call/parsed_call.h"
#include "correlator/session/objective.h"

/* `notes` are the session's, by which a remote that it added itself is known. */
void git_result_read(Objective *objective, const CallNotes *notes, const ParsedCall *call,
                     const char *output);

/* For each call once it is decided: whatever may write makes the tree's state unknown again. */
void git_state_follow(Objective *objective, const ParsedCall *call);
