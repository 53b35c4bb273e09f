/* The first stage of the gate: from a logged action to what it would do. */
#pragma once

#include "correlator/call/tool_call.h"

/* `action` is a line of the session log. */
ToolCall *tool_call_parse(const CallContext *context, Json *action);
