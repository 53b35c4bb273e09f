/*
 * The optional second opinion of a language model. Its answers are checked against a schema and
 * recorded, and the correlator lets them move the coherence of an action, or deny a memory, and
 * nothing else.
 */
#pragma once

#include "correlator/gate/session.h"

typedef struct Question Question;

/* What there is to ask about a redacted line, or NULL. `session` may be NULL. */
Question *question_about(const Context *context, const Session *session, Json *line);
void question_free(Question *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Question, question_free)

/* Blocks for at most the policy's time-out. */
void question_ask(Question *self);

/* Asks in a thread, and then calls `done` in the main loop. */
void question_ask_later(Question *self, GSourceFunc done, void *data);

/*
 * Puts the answer, or why there was none, into the line's stamp. A first failure is also said on
 * stderr.
 */
void question_stamp(const Question *self, Json *line);
