/* The words with which a command is run, once they are expanded. */
#pragma once

#include "correlator/call/programs/invocation.h"

/* A command's expanded words, each with the files and credentials that went into it. */
typedef struct {
    GPtrArray *words;
    GArray *sources; /* Data */
} Words;

Words words_new(void);
void words_clear(Words *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Words, words_clear)

/* The words of the command that a wrapper such as sudo, xargs or find runs. */
Words words_of_inner_command(const Invocation *outer, guint first_word);

/* In the command's targets from `first` on, replaces $() by the command whose output it is. */
void words_name_computed_targets(const Invocation *self, guint first);

/* The word as a person would recognise it, with the command in its $(). */
char *words_describe(const char *word, const Data *source);
