/* Codex's transcripts, and the forms in which its user's answers come, there and in a hook. */
#pragma once

#include "userspace/harness/transcript.h"

extern const TranscriptFormat codex_transcripts;

bool codex_is_question_tool(const char *tool);

/* What the user answered, given that tool's questions and its result; or NULL. See answers.h. */
char *codex_answers(Json *questions, Json *result);

/* A prompt may be the reply to an earlier question, which it quotes. This leaves the quote out. */
char *codex_users_words(const char *prompt);
