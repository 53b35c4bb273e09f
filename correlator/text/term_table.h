/*
 * A hash table from terms to numbers. Every word of every input is looked up in one, and a term is
 * already a hash, so GHashTable's indirect calls would be most of the cost.
 */
#pragma once

#include "correlator/base/base.h"

/* A word or value, hashed without regard to ASCII case. Never 0. */
typedef guint64 Term;

typedef struct __attribute__((packed)) {
    Term term;
    guint32 value;
} TermSlot;

/* Empty when zeroed. */
typedef struct {
    TermSlot *slots;
    guint32 mask, count;
} TermTable;

void term_table_clear(TermTable *self);
void term_table_set(TermTable *self, Term term, guint32 value);

/* 0 if the term is not there. */
static inline guint32 term_table_get(const TermTable *self, Term term)
{
    if (!self->slots)
        return 0;
    guint32 at = term & self->mask;
    while (self->slots[at].term && self->slots[at].term != term)
        at = (at + 1) & self->mask;
    return self->slots[at].value;
}
