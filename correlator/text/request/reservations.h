/*
 * Finds what qualifies an order from outside its own clause: a condition, a wish to be asked first,
 * or a line before it which shows that it is only being discussed.
 */
#pragma once

#include "correlator/text/request/clause.h"

/* Takes a turn's array of RequestClause. Sets what each has from the others. */
void reservations_mark(GPtrArray *clauses);
