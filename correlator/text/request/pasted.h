/*
 * Finds the parts of a user's turn that somebody else wrote: a code block, a quoted mail, a log.
 * What such a part says to do is no order of the user's.
 */
#pragma once

#include "correlator/text/lexicon.h"

typedef struct {
    guint start, end; /* bytes in the text */
} PastedPart;

/* An array of PastedPart, in order. `text` is normalised. */
GArray *pasted_parts_of(const Lexicon *lexicon, const char *text);

/* Whether the turn is a plan that the user has accepted, which harnesses send in Markdown. */
bool turn_is_plan(const char *text);

/* Whether that byte of the text lies in one of the parts. */
bool pasted_parts_hold(const GArray *parts, guint offset);
