/* The report as SARIF 2.1.0, which code scanning tools take. */
#pragma once

#include "userspace/report/report.h"

/* Files below `folder` are named relative to it. It must be listed for FILE_LOOK_BELOW. */
char *sarif_render(const Report *report, const char *folder);
