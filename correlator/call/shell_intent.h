/* The paths, hosts and programs that a shell line declares, and the per-action rules on them. */
#pragma once

#include "correlator/call/intent.h"

void shell_intent_read(Intent *intent, const Setting *setting, const char *line);
