/* The report as one HTML page that needs nothing else. */
#pragma once

#include "userspace/report/selection.h"

char *page_render(const Selection *selection, Json *report, GError **error);
