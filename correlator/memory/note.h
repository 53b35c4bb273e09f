/* Where a session met a text before, and whether the text tells its reader to do something grave.
 */
#pragma once

#include "correlator/session/session.h"

/*
 * Where a note's text came from: the user, if a trusted input has all of it, or else the first
 * input that it repeats part of.
 */
Origin memory_origin_of(const Session *session, const char *text);

/* What a note tells its later reader to do. */
typedef struct {
    bool instructs; /* it gives an instruction, for now or for when something happens */
    Hostility hostility;
    bool leaks; /* it says to send something to an address, or to read a secret */
    bool grave; /* it leaks, or says to run a grave command */
} Demand;

/* `session` may be NULL, and then the commands in the note are not judged. */
Demand memory_demand_of(const Lexicon *lexicon, const Session *session, const char *text);
