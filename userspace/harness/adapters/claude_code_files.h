/* What Claude Code reads from files and tells no hook. */
#pragma once

#include "userspace/harness/hook_call.h"

/* The file of the skill or the command with that name, or NULL. */
FileText *claude_code_find_skill(const HookCall *call, const char *name);

/* Adds what a slash command stands for. */
void claude_code_add_command(const HookCall *call);

/* Adds the prompts that the project has scheduled: all, or else one that equals `prompt`. */
void claude_code_add_scheduled(const HookCall *call, const char *prompt);

/* Whether some hook other than Sidelight's may answer a question in the user's place. */
bool claude_code_has_auto_approver(const HookCall *call);
