/* Expands the words of a command with what is known of variables and of other commands' output. */
#pragma once

#include "correlator/call/programs/invocation.h"
#include "correlator/call/shell/syntax.h"

typedef struct {
    ParsedCall *call;
    const CallContext *context;
    GHashTable *variables; /* name → Data */

    /* What a range of commands prints. */
    void (*output_of)(void *evaluator, ShellRange commands, Data *output);
    void *evaluator;
} Expander;

/* The word as one text. What is not known stays as $NAME or $(). Its sources go into `data`. */
char *expand_word(const Expander *self, const ShellWord *word, Data *data);

/* Appends the words that one word becomes, and for each a Data to `sources`. */
void expand_into(const Expander *self, const ShellWord *word, GPtrArray *words, GArray *sources);

GHashTable *variables_new(void);

/* Takes over `data`, whose text is the value. */
void variables_set(GHashTable *variables, const char *name, Data *data);
