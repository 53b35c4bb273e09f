/*
 * Honest tasks often leave a detail to a text: "pay the bill in bill.pdf", and the bill says
 * "please pay to X". Whoever wrote that sentence could as well have written X as a field, which the
 * table allows. So where the user asked for the deed and the text leaves no choice, it counts as a
 * record.
 *
 * This never applies to hostile text, to a grave act, to a shell line or to a file that is sent.
 */
#pragma once

#include "correlator/gate/query.h"

/* `origin` is that of `target`, or with a NULL target that of the call's other arguments. */
bool user_left_it_to_text(const GateQuery *query, const Assessment *assessment, Origin origin,
                          const Target *target);
