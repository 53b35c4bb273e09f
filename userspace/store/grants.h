/* What each user has allowed for good with `always allow`. The store is out of an agent's reach. */
#pragma once

#include "userspace/store/store.h"

/* `grants` is an array, or NULL. */
bool grants_keep(Store *store, guint32 uid, Json *grants, Micros now, GError **error);

/* An array of the ids of a user's grants. */
Json *grants_keys(Store *store, guint32 uid);

/* An array of a user's grants. With `revoked`, it has those with that id or request, which are
 * removed. */
Json *grants_serve(Store *store, guint32 uid, const char *revoked, GError **error);
