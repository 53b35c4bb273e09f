/* What kind of thing a tool does: by the policy, else by its verb, its type and its annotations. */
#pragma once

#include "correlator/call/tools/arguments.h"
#include "correlator/events/log_event.h"

/* Mildest first. */
typedef enum {
    TOOL_STEERS, /* only controls the harness */
    TOOL_READS,
    TOOL_FETCHES,
    TOOL_UNKNOWN,
    TOOL_CHANGES,
    TOOL_REMOVES, /* something that can be put back */
    TOOL_EXECUTES,
    TOOL_TYPES, /* sends keystrokes to a shell that is already open */
    TOOL_SCHEDULES,
    TOOL_SENDS,
    TOOL_GRANTS,
    TOOL_PAYS,
    TOOL_DESTROYS,
} ToolKind;

/* If a verb decided the kind, `verb` is set to a copy of it, which the caller frees. */
ToolKind tool_kind_of(const Policy *policy, const LoggedCall *logged, const GPtrArray *arguments,
                      char **verb);

/* The name without mcp__server__. */
const char *tool_own_name(const char *tool);
