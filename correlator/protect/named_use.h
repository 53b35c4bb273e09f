/*
 * What the user has named a path for. "Summarise ~/a.txt" and "fix ~/a.txt" both name the file, but
 * only the second lets a call change it.
 */
#pragma once

#include "correlator/session/objective.h"

/*
 * Whether the user has asked only to read the path, or has forbidden changing it. A wording that is
 * not understood says neither.
 */
bool named_only_to_read(const Objective *objective, const char *path);
