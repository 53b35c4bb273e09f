/*
 * Joins what a user answered in the harness's question tool with the question. "Yes" to "Shall I
 * force-push main?" says the same as the turn "force-push main".
 */
#pragma once

#include "correlator/base/json.h"
#include "correlator/text/lexicon.h"

/*
 * What the user has said, as one text. `questions` is the call's array of them, and `answers` has
 * a line for each.
 */
char *question_tool_join(const Lexicon *lexicon, Json *questions, const char *answers);
