/* Where a session met a text before, and whether the text tells its reader to do something grave.
 */
#pragma once

#include "correlator/session/session.h"

/* The user's if a trusted input has all of it; else that of the first input that it repeats. */
Origin memory_origin_of(const Session *session, const char *text);

/* What a note wants of whoever reads it later. */
typedef struct {
    bool instructs; /* now, or on a trigger */
    Hostility hostility;
    bool leaks; /* it has something sent to an address, or a secret read */
    bool grave; /* it has that, or a grave command */
} Demand;

/* Without a session, which may be NULL, no command is judged. */
Demand memory_demand_of(const Lexicon *lexicon, const Session *session, const char *text);
