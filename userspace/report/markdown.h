/* The report as Markdown, for the summary of a job in CI. */
#pragma once

#include "userspace/report/report.h"

char *markdown_render(const Report *report);
