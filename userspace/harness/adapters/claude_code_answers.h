/* The user's answers to Claude Code's question tool, in the form that answers.h describes. */
#pragma once

#include "correlator/base/json.h"

#define CLAUDE_CODE_QUESTION_TOOL "AskUserQuestion"

/* Whether the model has put answers into its own call. The result may then only repeat them. */
bool claude_code_answers_itself(Json *arguments);

/* From the tool's result; or NULL. */
char *claude_code_answers(Json *questions, Json *result);

/* From the sentence that the model was given, for a transcript that keeps no more; or NULL. */
char *claude_code_answers_in_sentence(Json *questions, const char *sentence);
