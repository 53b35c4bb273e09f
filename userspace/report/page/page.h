/*
 * The report as one HTML page that needs nothing else.
 *
 * Its data is JSON in <script> elements, which page/data.js describes. The one with the id `index`
 * is read at once. Each session has `steps-N` and `events-N`, which are read only when they are
 * needed.
 */
#pragma once

#include "userspace/report/report.h"

/* `selection` is NULL for a fleet's report, whose calls and events are on its hosts. */
char *page_render(const Selection *selection, const Report *report, GError **error);
