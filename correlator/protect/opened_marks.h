/* The marks that open protected files for a while: to one call, or after an `allow`. */
#pragma once

#include "correlator/process/process.h"
#include "correlator/protect/marks.h"
#include "correlator/protect/openings.h"

typedef struct {
    const GPtrArray *openings; /* Opening */
    const Refusals *refusals;
    const Processes *processes;
    Micros now;
    Micros clock_offset; /* from the kernel's clock to the run's */
} OpenedSurroundings;

void marks_add_opened(GArray *marks, const Context *context, const OpenedSurroundings *around);
