/* Learns from git's own output which remotes the project has, and when nothing is uncommitted. */
#pragma once

#include "correlator/call/parsed_call.h"
#include "correlator/session/objective.h"

/*
 * Reads the result of a call. `notes` are the session's. They list the remotes that the session
 * added itself, which do not count as the project's.
 */
void git_result_read(Objective *objective, const CallNotes *notes, const ParsedCall *call,
                     const char *output);

/*
 * Call this for each decided call. After any that may write, the tree is no longer known to be
 * clean.
 */
void git_state_follow(Objective *objective, const ParsedCall *call);
