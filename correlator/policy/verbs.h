/* The one list of English verbs (verbs.txt), from which the lexicon and the policy take theirs. */
#pragma once

#include "correlator/base/keyfile.h"

typedef enum { VERBS_IN_PROSE, VERBS_IN_TOOL_NAMES } VerbUse;

/*
 * An array of KeyLine that lists the verbs for one use. A line's key is a class of the lexicon for
 * prose, and a key of the policy's [verbs] for the names of tools. A key may have several lines.
 */
GPtrArray *verbs_list(VerbUse use);
