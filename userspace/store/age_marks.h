/*
 * How old the journal's entries are by the steady clock. The times in the entries can't tell that,
 * since the wall clock may have been wrong when they were written.
 *
 * A mark says that the journal had reached a certain seq by a certain steady time. Old marks are
 * thinned out, so an age may be taken as up to a sixteenth less than it is, but never as more.
 */
#pragma once

#include "userspace/store/store.h"

typedef struct {
    gint64 seq;
    Micros time;
} AgeMark;

/* Marks the journal's present end, and returns the store's marks, oldest first. */
GArray *age_marks_update(Store *store, Micros steady_now);

/* The seq up to which all entries were there at that steady time, or 0. */
gint64 age_marks_seq_at(const GArray *marks, Micros time);
