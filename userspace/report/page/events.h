/*
 * A session's kernel events for the page: `StoredEvents` in page/data.js.
 *
 * Events mostly repeat each other, so each text is there once. A call is [action, how many of its
 * events are left out], and a fact is [kind, detail, parent]. `rows` has four numbers for each
 * event: how far its time in milliseconds, its pid and the index of its call are from the event
 * before, and its fact's index.
 */
#pragma once

#include "userspace/report/report.h"

/*
 * It takes about `room` bytes. Past that, events are left out: first those of files, and last those
 * of the calls that `report` flags.
 */
bool page_events_append(GString *page, const Selection *session, const Report *report, gsize room,
                        GError **error);
