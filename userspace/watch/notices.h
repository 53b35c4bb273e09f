/* Tells the agent and its user what Sidelight has refused while a call ran, and what was lost. */
#pragma once

#include "userspace/watch/run.h"

extern const RunPart notices_part;

/* Without a harness there is no hook to tell through, so `run` prints them. */
void notices_print_if_unhooked(Run *run);

/* Words what the session has not been told of yet. Returns false if there is nothing. */
bool notices_take(Run *run, const Session *session, char **for_model, char **for_user);
