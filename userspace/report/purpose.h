/* What a session was about. */
#pragma once

#include "userspace/store/store.h"

/*
 * Gives `summary` the `folder` in which a session worked, and as `task` the start of its first
 * prompt. Either is null if it is not known. `session` is as store_sessions() gives it.
 */
bool purpose_add(Json *summary, Store *store, Json *session, GError **error);
