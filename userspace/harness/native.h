/* The adapter for agents that send the session log's own format. Every line gets one line back. */
#pragma once

#include "userspace/harness/harness.h"

extern const Harness harness_native;

/* The answer to a line that could not be used. */
void native_put_failure(const char *text, bool observing, Reply *reply);

/* What a client needs of an answer that holds a decision. The result points into it. */
LineDecision native_read_decision(Json *answer);
