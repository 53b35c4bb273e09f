/* One message from a hook or an agent: read, sequenced, decided, stored, and only then answered. */
#pragma once

#include "userspace/requests/incoming.h"

/* Call in a job of the caller's watch, or in any job if it has none. Takes over `incoming`. */
void hook_request_serve(Incoming *incoming);
