/*
 * What each user has allowed for good with `always allow`. It is kept in the store, which no agent
 * can write.
 */
#pragma once

#include "userspace/store/store.h"

/* `grants` is an array, or NULL. */
bool grants_keep(Store *store, guint32 uid, Json *grants, Micros now, GError **error);

/* An array of the ids of a user's grants. */
Json *grants_keys(Store *store, guint32 uid);

/*
 * Returns an array of a user's grants. With `revoked`, it removes the grants that have that id or
 * request, and returns those.
 */
Json *grants_serve(Store *store, guint32 uid, const char *revoked, GError **error);

/* An array of all users' grants, each with its `uid`. */
Json *grants_of_everybody(Store *store, GError **error);
