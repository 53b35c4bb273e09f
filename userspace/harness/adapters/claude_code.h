/* The parts of Claude Code's adapter. Other harnesses have taken over the shape of its hooks. */
#pragma once

#include "userspace/harness/harness.h"

/* The lines for the events that those harnesses have in common with it. */
void claude_code_add_common(const HookCall *call, const char *event);
void claude_code_answer(const LineResponse *response, Reply *reply);
