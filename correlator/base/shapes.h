/* The lists of credentials.txt. */
#pragma once

#include "correlator/base/base.h"

typedef struct {
    char *prefix;
    char *issuers; /* domains, parted by spaces; or NULL */
} TokenShape;

/* Each is an array of strings, but for the first. */
typedef struct {
    GPtrArray *tokens; /* TokenShape, the longest prefix first */
    GPtrArray *endings, *whole, *parts, *harmless, *spoken;
    GPtrArray *before, *from_input;
    GPtrArray *webhooks, *forges, *famous;

    /* Every word of every text is looked at, and these rule out most. */
    bool starts_token[256], starts_phrase[256];
    bool ends_name[32][32]; /* by the low bits of a name's last two letters */
} Shapes;

const Shapes *shapes(void);
