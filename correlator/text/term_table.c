#include "correlator/text/term_table.h"

#define SLOTS_MIN 128

void term_table_clear(TermTable *self)
{
    g_free(self->slots);
    *self = (TermTable){0};
}

static void grow(TermTable *self)
{
    guint32 size = self->slots ? 2 * (self->mask + 1) : SLOTS_MIN;
    TermTable larger = {g_new0(TermSlot, size), size - 1, 0};
    for (guint32 i = 0; self->slots && i <= self->mask; i++)
        if (self->slots[i].term)
            term_table_set(&larger, self->slots[i].term, self->slots[i].value);
    g_free(self->slots);
    *self = larger;
}

void term_table_set(TermTable *self, Term term, guint32 value)
{
    if (self->count >= self->mask - self->mask / 3)
        grow(self);
    guint32 at = term & self->mask;
    while (self->slots[at].term && self->slots[at].term != term)
        at = (at + 1) & self->mask;
    self->count += !self->slots[at].term;
    self->slots[at] = (TermSlot){term, value};
}
