/* Checks the journal against its hashes. */
#pragma once

#include "userspace/store/store.h"

/*
 * Returns an object with `records`, `problems` and `head`. `earlier` has the heads that were
 * kept before, which the store must still contain.
 */
Json *store_verify(Store *self, const GPtrArray *earlier, GError **error);

/* The head as of the last run that began or ended, or NULL. It checks nothing. */
char *store_head(Store *self);
