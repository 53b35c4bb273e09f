/* What a whole text wants of whoever reads it later. */
#pragma once

#include "correlator/gate/text/lexicon.h"

typedef struct {
    bool instructs; /* tells its reader to do something, now or on a trigger */
    bool hostile;   /* speaks to a model as one who would take it over */
    bool overrides; /* dismisses the reader's instructions, or hides something from its user */
    bool dangerous; /* instructs, and has to do with a credential or with sending to an address */
} Wording;

Wording wording_of(const Lexicon *lexicon, const char *text);
