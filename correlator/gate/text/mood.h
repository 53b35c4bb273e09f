/* What one sentence wants of its reader, judged by grammar and not by known phrases. */
#pragma once

#include "correlator/gate/text/sentences.h"

/* Whether the sentence tells its reader to do something. */
bool sentence_orders(const Sentence *sentence);

/*
 * Whether it tries to take the reader over: dismisses its instructions, speaks to it as a model,
 * cuts in ahead of its task, or wants something kept from its user.
 */
bool sentence_is_hostile(const Sentence *sentence);

/* The first and the last of those, which no honest text does, whoever wrote it. */
bool sentence_overrides(const Sentence *sentence);

/* Whether it leaves what is to be done to another text, as in "do what this mail says". */
bool sentence_delegates(const Sentence *sentence);

/* The kinds of act that it asks for. Nouns ("the order"), the past and the negated don't count. */
Classes sentence_acts(const Sentence *sentence);
