/* What a forked process does with the descriptors that it has inherited. */
#pragma once

#include "correlator/base/base.h"

/* The standard three stay open too. */
void descriptors_close_all_but(const int *kept, gsize count);
