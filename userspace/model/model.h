/*
 * The optional second opinion of a language model. Its answers are checked against a schema and
 * recorded, and the correlator lets them move the coherence of an action, or deny a memory, and
 * nothing else.
 */
#pragma once

#include "correlator/session/session.h"

typedef struct Question Question;

/* The question to ask the model about a redacted line, or NULL. `session` may be NULL. */
Question *question_about(const Context *context, const Session *session, Json *line);
void question_free(Question *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Question, question_free)

const char *question_body(const Question *self);

/*
 * Posts a question's body to the policy's endpoint, and waits for at most its time-out. `key` may
 * be NULL.
 */
GString *model_post(const Policy *policy, const char *key, const char *body, GError **error);

/*
 * Puts the answer in `response` into the line's stamp, or else why there is none. A first failure
 * is also said on stderr.
 */
void question_stamp(const Question *self, const GString *response, const GError *failure,
                    Json *line);
