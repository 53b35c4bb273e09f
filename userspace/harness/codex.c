/* Codex's hooks. They read as Claude Code's do, but `ask` would run the call. */
#include "userspace/harness/claude_code.h"

static char *settings(const char *text, Hooking hooking, GError **error)
{
    const HookSyntax syntax = {"SessionStart UserPromptSubmit PreToolUse PostToolUse SessionEnd", 1,
                               "PreToolUse"};
    return settings_in_toml(text, &syntax, hooking, error);
}

const Harness harness_codex = {
    .name = "codex",
    .translate = claude_code_translate,
    .answer = claude_code_answer,
    .settings = settings,
    .settings_folder = "/etc/codex",
    .settings_path = "/etc/codex/requirements.toml",
    .memory_folders = (const char *const[]){"~/.codex", NULL},
};
