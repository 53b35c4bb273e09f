/* What root may do that the system's daemon no longer needs, once its programs are loaded. */
#pragma once

#include "correlator/base/base.h"

bool privileges_drop(GError **error);
