/* A model that resumes a conversation still has all that it read, so the gate must have it too. */
#pragma once

#include "userspace/harness/harness.h"
#include "userspace/watch/run.h"

/*
 * For a session that is new to this run. Takes in what was said in it before: from the store, or
 * else from the harness's transcript.
 */
void resumed_session_load(Run *run, const Session *session, const Harness *harness,
                          const HookCall *call);
