/* Tells the parts of one clause apart: its object, and the phrases that prepositions add. */
#pragma once

#include "correlator/text/request/words.h"

/* A copy of the words with their parts set. `verb` points to one of them, or is NULL. */
GArray *phrases_mark(const RequestWord *words, guint count, const RequestWord *verb);

/* If the object is only a pronoun, adds what the clause `before` was about. */
void phrases_resolve_pronoun(GArray *words, const GArray *before);
