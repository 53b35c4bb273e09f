/*
 * Reads a user's turn into clauses, and tells which of them order something. "Delete the logs in
 * /srv" has the verb "delete", the object "the logs" and the container "/srv". A question, a
 * report of what somebody said and a pasted text order nothing.
 */
#pragma once

#include "correlator/text/request/clause.h"

/*
 * An array of RequestClause, in order, which point into `text`. That is normalised, and `pasted`
 * has its pasted parts.
 */
GPtrArray *request_clauses_of(const Lexicon *lexicon, const char *text, const GArray *pasted);
