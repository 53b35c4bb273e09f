/* Finds the targets in the arguments of any tool, by each argument's name and by its value. */
#pragma once

#include "correlator/call/intent.h"

/* `effect` is what the tool does by its name or by policy, or 0 if only the arguments can tell. */
void arguments_read(Intent *intent, const Setting *setting, Effect effect, Json *arguments);
