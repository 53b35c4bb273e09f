/* Gemini CLI's custom commands, which paste files and output into a prompt with no marker. */
#pragma once

#include "userspace/harness/hook_call.h"

/* If a command's template gave this prompt, adds its parts by who wrote them, and returns true. */
bool gemini_cli_add_command(const HookCall *call, const char *prompt);
