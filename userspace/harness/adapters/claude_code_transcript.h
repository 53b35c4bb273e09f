/* Claude Code's transcripts, and what its prompts look like when they are not the user's. */
#pragma once

#include "userspace/harness/transcript.h"

extern const TranscriptFormat claude_code_transcripts;

/* Whether a prompt is a job's end, another session's message, or the like. */
bool claude_code_is_notice(const char *prompt);
