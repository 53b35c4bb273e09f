/* The fuzz target for the monitor's check of a request, and its seeds. */
#pragma once

#include "correlator/base/base.h"

void monitor_requests_fuzz(const guint8 *bytes, gsize size);

/* Writes a valid request of each kind into the folder. */
void monitor_requests_write_seeds(const char *folder);
