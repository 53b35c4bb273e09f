/* Tells from a kernel event that something happened which Sidelight could not follow. */
#pragma once

#include "correlator/process/observation.h"

/* Returns true and sets `gap` if the event shows one. `call_is_open` is for the whole run. */
bool blind_spot_in(const Observation *seen, bool call_is_open, Gap *gap);
