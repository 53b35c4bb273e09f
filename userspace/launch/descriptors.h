/* What a forked process does with the descriptors that it has inherited. */
#pragma once

#include "correlator/base/base.h"

/* Closes every descriptor but these, and standard input, output and error. */
void descriptors_close_all_but(const int *kept, gsize count);
