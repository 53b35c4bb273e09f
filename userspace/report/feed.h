/* The journal of every run, a batch at a time, for those who follow it. */
#pragma once

#include "userspace/store/store.h"

/*
 * The next entries of those kinds after `*cursor`, which moves on. Each is an object with `seq`,
 * `kind`, `run`, `time`, `count`, `body` and, unless it is about the whole run, `session`.
 * An entry of the kind `triage` comes as the finding that it is about, with a `count` of 0.
 */
Json *feed_next(Store *store, const char *kinds, gint64 *cursor, GError **error);

/* Tells one store from another that has taken its place. */
gint64 feed_identity(Store *store);
