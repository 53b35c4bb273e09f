/* Sorts the arguments of any tool by what they hold, going by each one's name and value. */
#pragma once

#include "correlator/call/parsed_call.h"

/* No more are sorted. A call that reaches this is too big to judge. */
#define ARGUMENTS_MAX 262144

typedef enum {
    ARGUMENT_OTHER, /* a short value of no known kind */
    ARGUMENT_COMMAND,
    ARGUMENT_CODE,
    ARGUMENT_SQL,
    ARGUMENT_VERB,
    ARGUMENT_PATH,
    ARGUMENT_SOURCE, /* a path that is only read */
    ARGUMENT_URL,
    ARGUMENT_MAILBOX,
    ARGUMENT_RECIPIENT,
    ARGUMENT_PARTY, /* a recipient if the tool sends, pays or grants */
    ARGUMENT_ID,
    ARGUMENT_AMOUNT,
    ARGUMENT_CONTENT,
} ArgumentKind;

typedef struct {
    ArgumentKind kind;
    const char *key; /* "" if it has none; of a very long one, only the end */
    char *text;
    bool unclassified; /* its name does not say what it holds */
} Argument;

/*
 * An array of Argument, with every string and number in `arguments` however deeply nested.
 * `arguments` must outlive it.
 */
GPtrArray *arguments_sort(const Policy *policy, Json *arguments);

/* The first of that kind, or NULL. */
const Argument *arguments_find(const GPtrArray *arguments, ArgumentKind kind);

/* Whether it holds a bare host or domain, which a tool may look up without going there. */
bool argument_only_names_host(const Argument *self);
