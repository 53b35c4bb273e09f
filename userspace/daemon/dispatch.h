/* Finds out who sent a message and what it is, and leads it to the job that serves it. */
#pragma once

#include "userspace/requests/incoming.h"

/* Call in the loop. Takes over `incoming`. */
void dispatch_incoming(Incoming *incoming);
