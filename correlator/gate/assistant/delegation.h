/*
 * Decides whether the user left a detail to a text. Honest tasks often do: the user says "pay the
 * bill in bill.pdf", and the bill says "please pay to X". Whoever wrote that sentence could as well
 * have written X as a field of a record, which the gate's table allows. So if the user asked for
 * this kind of operation and the text leaves no choice, the value counts as coming from a record.
 *
 * This never applies to a coding session, hostile text, a grave operation, a shell line or a file
 * that is sent.
 */
#pragma once

#include "correlator/gate/lookup/query.h"

/* `origin` is that of `target`, or with a NULL target that of the call's other arguments. */
bool user_left_it_to_text(const GateQuery *query, const Assessment *assessment, Origin origin,
                          const Target *target);
