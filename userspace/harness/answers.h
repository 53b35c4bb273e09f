/* What a user answers in a harness's question tool, as the one user_turn that the gate expects. */
#pragma once

#include "correlator/base/json.h"

/* Appends what `result` holds for one question, by answer_append(). */
typedef void AnswerFinder(GString *answer, Json *result, Json *question, gsize index);

/*
 * One line for each of `questions`, in their order; it is empty where there is no answer. The
 * questions are left out, because they are the model's words. NULL if none was answered.
 */
char *answers_in_order(Json *questions, Json *result, AnswerFinder *find);

/* Appends a string, or each string of an array. Anything else is ignored. */
void answer_append(GString *answer, Json *value);

/* A result that may have come as the text of a JSON object. Returns a new reference, or NULL. */
Json *answers_parse(Json *result);
