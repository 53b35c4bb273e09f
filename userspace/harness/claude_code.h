/* Claude Code's hook protocol, which other harnesses have taken over. */
#pragma once

#include "userspace/harness/harness.h"

bool claude_code_translate(Json *payload, GPtrArray *lines, GError **error);
void claude_code_answer(Json *line, const LineDecision *decision, Reply *reply);
