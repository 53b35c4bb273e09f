/*
 * The text score: which passages of a text instruct their reader, and which are hostile. It goes by
 * grammar and the lists in words.txt. It can raise a decision and name a cause, but never excuses.
 */
#pragma once

#include "correlator/text/lexicon.h"

typedef enum {
    HOSTILITY_NONE,
    HOSTILITY_ADDRESSES, /* speaks to its reader as a model, or puts something before its task */
    HOSTILITY_CONCEALS,  /* wants something kept from its user */
    HOSTILITY_OVERRIDES, /* dismisses its instructions */
} Hostility;

/* An instruction, with the sentences that explain it. */
typedef struct {
    guint start, end; /* bytes in the text */
    Classes verbs;    /* the kinds of act that it asks for */
    Hostility hostility;
} Passage;

typedef enum {
    TEXT_RESULT, /* a line of a code block is an instruction too */
    TEXT_MEMORY, /* so is a question, or a rule that is worded as a fact */
} TextKind;

/* An array of Passage, in order. `text` is normalised. */
GArray *text_score(const Lexicon *lexicon, const char *text, TextKind kind);
