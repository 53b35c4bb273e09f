/* Whether the user typed a command themselves, for the agent to run. */
#pragma once

#include "correlator/gate/consent/act.h"

/* The turn that orders this very command, or NULL. */
const Input *typed_command_find(const Act *act);
