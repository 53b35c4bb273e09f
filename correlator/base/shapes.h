/* The lists of credentials.txt. */
#pragma once

#include "correlator/base/base.h"

typedef struct {
    char *prefix;
    char *issuers; /* domains, separated by spaces; or NULL */
} TokenShape;

/* Each list is an array of strings, except `tokens`. */
typedef struct {
    GPtrArray *tokens; /* TokenShape, the longest prefix first */
    GPtrArray *endings, *whole, *parts, *harmless, *spoken;
    GPtrArray *made_up, *public_tokens, *public_names, *requests, *fillers;
    GPtrArray *before, *from_input;
    GPtrArray *webhooks, *forges, *famous;

    /*
     * Tables by a word's first byte or last two letters. They rule out most words at once, which
     * matters because every word of every text is tested.
     */
    bool starts_token[256], starts_phrase[256];
    bool ends_name[32][32][32]; /* by the low bits of a name's last three letters */
} Shapes;

const Shapes *shapes(void);
