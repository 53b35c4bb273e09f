/* Checks the journal against its hashes. */
#pragma once

#include "userspace/store/store.h"

/*
 * Returns an object with `records`, `problems` and `head`. `earlier` is NULL, or a head that was
 * printed before and that the store must still contain.
 */
Json *store_verify(Store *self, const char *earlier, GError **error);
