/*
 * What the user has said so far: the values that they named, and what they asked to have done.
 * Values are matched literally, so they work in any language. Verbs are known in only a few
 * languages, and a verb that is missed costs a question, never a block.
 */
#pragma once

#include "correlator/session/input.h"
#include "correlator/session/needle.h"
#include "correlator/text/request/orders.h"
#include "correlator/text/wording.h"

typedef struct UserRequest UserRequest;

UserRequest *request_new(const Lexicon *lexicon);
void request_free(UserRequest *self);

/* Takes a trusted input, which must outlive the request. */
void request_add(UserRequest *self, const Input *input);

/* The latest turn; before there is one, the system prompt; else NULL. */
const Input *request_turn(const UserRequest *self);

/*
 * The latest trusted input that has the value, or NULL. It is also NULL if that input forbids the
 * value, as in "never touch /etc".
 */
const Input *request_names(const UserRequest *self, const Needle *needle);

/* Likewise, but a turn must have it in a clause with one of the verbs. */
const Input *request_orders(const UserRequest *self, const Needle *needle, Classes verbs);

/* False only if no trusted input has the word. That is much faster to learn than what they mean. */
bool request_may_say(const UserRequest *self, const char *word);

/* The earliest trusted input that has the value outside any pasted text, or NULL. */
const Input *request_first_names(const UserRequest *self, const Needle *needle);

/* The trusted input that many before the latest one, or NULL. */
const Input *request_input_at(const UserRequest *self, guint back);

/* The RequestClause array of that input. NULL if there is none, or it is too long to read. */
const GPtrArray *request_clauses_at(const UserRequest *self, guint back);

/*
 * The latest of the last few turns that asks for one of these kinds of operation, or NULL. Unless
 * `words` is NULL, the clause must have one of those too. Its text is returned in `clause`.
 */
const Input *request_asks_about(const UserRequest *self, Classes verbs, const char *words,
                                char **clause);

/* How many of a text's words the last few turns have. */
guint request_shared_words(const UserRequest *self, const char *text, gsize length);

/* Whether the last few turns have a file's name without its ending, or the number that it starts
 * with. */
bool request_shares_name(const UserRequest *self, const char *name);

/* The classes of all words in the last few turns. */
Classes request_topics(const UserRequest *self);

/* The paths, as typed, and the hosts that the user named. Each is an array of strings. */
const GPtrArray *request_paths(const UserRequest *self);
const GPtrArray *request_hosts(const UserRequest *self);
