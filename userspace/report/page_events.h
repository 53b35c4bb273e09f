/*
 * The page's kernel events: an object with `calls`, `facts`, `rows` and `omitted`.
 *
 * Events mostly repeat each other, so each text is there once. A call is [session, action], and a
 * fact is [kind, detail, parent]. `rows` has four numbers for each event: how far its time in
 * milliseconds, its pid and the index of its call are from the event before, and its fact's index.
 */
#pragma once

#include "userspace/report/selection.h"

/* Events that don't fit into about `room` bytes are counted in `omitted`, those of files first. */
bool page_events_append(GString *page, const Selection *selection, gsize room, GError **error);
