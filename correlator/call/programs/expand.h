/* Expands the words of a command with what is known of variables and of other commands' output. */
#pragma once

#include "correlator/call/programs/invocation.h"
#include "correlator/call/shell/syntax.h"

typedef struct {
    ParsedCall *call;
    const CallContext *context;
    GHashTable *variables; /* name → Data */

    /* Evaluates a range of commands, and gives what they print. */
    void (*output_of)(void *evaluator, ShellRange commands, Data *output);
    void *evaluator;
} Expander;

/*
 * Expands a word without splitting it. A part whose value is unknown stays as $NAME or $(). The
 * files and credentials that went into it are added to `data`.
 */
char *expand_word(const Expander *self, const ShellWord *word, Data *data);

/* Appends the words that one word becomes, and for each a Data to `sources`. */
void expand_into(const Expander *self, const ShellWord *word, GPtrArray *words, GArray *sources);
