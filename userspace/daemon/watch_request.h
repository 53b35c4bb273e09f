/* What `sidelight watch` and `sidelight run` ask. */
#pragma once

#include "userspace/daemon/command_request.h"

CommandFunc watch_request_begin, watch_request_end;
