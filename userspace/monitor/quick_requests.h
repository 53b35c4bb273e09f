/* The requests that wait for nothing, and that the monitor therefore answers itself. */
#pragma once

#include "userspace/monitor/state.h"

/* NULL if that kind is not one of them. */
ServeFunc *quick_request_server(RequestKind kind);
