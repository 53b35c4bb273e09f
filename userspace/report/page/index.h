/* What the page shows before any session is opened: `Index` in page/data.js. */
#pragma once

#include "userspace/report/report.h"

/* `sessions` has a Selection for each, and `reports` the report on each alone. */
Json *page_index_new(const Report *report, const GPtrArray *sessions, const GPtrArray *reports,
                     GError **error);

Json *page_index_of_fleet(const Report *report);
