/* The `memory` request, which may come from a person, a harness or a tool call. */
#pragma once

#include "userspace/requests/command_request.h"

CommandFunc memory_request_serve;
