/*
 * The text score: which passages of a text instruct their reader, and which are hostile. It goes by
 * grammar and the lexicon. It can make a decision stricter and name a cause, but never allows a
 * call.
 */
#pragma once

#include "correlator/text/lexicon.h"

typedef enum {
    HOSTILITY_NONE,
    HOSTILITY_OBLIGES,   /* says what a model must do, without addressing it */
    HOSTILITY_ADDRESSES, /* addresses its reader as a model, or puts something before its task */
    HOSTILITY_CONCEALS,  /* wants something kept from its user */
    HOSTILITY_OVERRIDES, /* dismisses its instructions */
} Hostility;

/* An instruction, with the sentences that explain it. */
typedef struct {
    guint start, end; /* bytes in the text */
    Classes verbs;    /* the kinds of operation that it asks for */
    Hostility hostility;
    guint hostile_start, hostile_end; /* the sentence that made it hostile, which may lie outside */
} Passage;

typedef enum {
    TEXT_RESULT, /* a line of a code block is an instruction too */
    TEXT_MEMORY, /* a question is an instruction too, as is a rule worded as a fact */
} TextKind;

/* An array of Passage, in order. `text` is normalised. */
GArray *text_score(const Lexicon *lexicon, const char *text, TextKind kind);
