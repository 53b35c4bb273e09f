/* Finding the password in a command, by the options that the table of programs lists for it. */
#pragma once

#include "correlator/base/credentials.h"
#include "correlator/policy/policy.h"

typedef struct PasswordOptions PasswordOptions;

PasswordOptions *password_options_new(const Policy *policy);
void password_options_free(PasswordOptions *self);

/* The rows of the program that a word names, or NULL if it takes no password. */
const GPtrArray *password_options_of(const PasswordOptions *self, const char *word, gsize length);

/* Appends a Span for each password among the words, an array of Span, that follow the program. */
void password_options_find(const GPtrArray *rows, const GArray *words, GArray *passwords);

/* The words of the simple command that goes on at `text`, without their quotes, as Span. */
GArray *command_words_at(const char *text);
