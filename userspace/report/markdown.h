/* The report as Markdown, for the summary of a job in CI. */
#pragma once

#include "correlator/base/json.h"

char *markdown_render(Json *report);
