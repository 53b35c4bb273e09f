/* What the page shows before any session is opened: `Index` in page/data.js. */
#pragma once

#include "userspace/report/report.h"

/* `sessions` has a Selection for each, and `reports` the report on each alone. */
bool page_index_append(GString *page, const Report *report, const GPtrArray *sessions,
                       const GPtrArray *reports, GError **error);

void page_index_append_fleet(GString *page, const Report *report);
