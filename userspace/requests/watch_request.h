/* What `sidelight watch` and `sidelight run` ask. */
#pragma once

#include "userspace/requests/command_request.h"

CommandFunc watch_request_begin, watch_request_end;

/* For `run` without root: watches the caller's child, and later stores all that it has done. */
CommandFunc watch_request_launch, watch_request_flush;
