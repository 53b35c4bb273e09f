/* One line of a finding's evidence: a kernel event, and what it means in words. */
#pragma once

#include "correlator/process/process.h"

/* The words follow the program's name, as in "curl (pid 4122) sent …". */
Json *evidence_new(const Process *process, const Join *join, const KernelEvent *event,
                   const char *format, ...) G_GNUC_PRINTF(4, 5);

/* What the event says, as in "tried to read ~/.netrc and was refused". */
char *evidence_words(const Context *context, const KernelEvent *event);

/* With the words that the event's kind suggests. */
Json *evidence_plain(const Context *context, const Process *process, const Join *join,
                     const KernelEvent *event);

/* Evidence from the session layer, which no process stands behind. */
Json *evidence_of_action(const Action *action, const char *text);

/* Whether `later` makes `known` not worth showing, as sent data does the connection before it. */
bool evidence_outdates(Json *later, Json *known);

/* Counts `more` into `known` if both tell of the same thing. */
bool evidence_merge(Json *known, Json *more);
