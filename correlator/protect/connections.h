/*
 * Judges a connection to production. A program that speaks to a database itself shows nothing else
 * of what it does there.
 */
#pragma once

#include "correlator/process/observation.h"
#include "correlator/protect/objection.h"

/* What speaks against the traffic of a KERNEL_HOLD or a KERNEL_SEND, or NULL. */
Objection *connection_find_objection(const Observation *seen);
