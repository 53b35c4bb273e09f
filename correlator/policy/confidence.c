#include "correlator/policy/confidence.h"

#include "correlator/base/base.h"

const char *const confidence_names[] = {"", "low", "degraded", "medium", "high", NULL};

Confidence confidence_named(const char *name)
{
    int index = name_index(confidence_names, name);
    return index < 0 ? CONFIDENCE_NONE : (Confidence)index;
}
