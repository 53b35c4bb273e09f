/*
 * Whether the user asked for an act that goes outward to a place of the project's own, such as a
 * release. It is enough that they asked for that kind of act at any time, and did not withdraw it.
 */
#pragma once

#include "correlator/gate/consent/act.h"

/* The turn that asks for it, or NULL. `found` is where its targets came from. */
const Input *outward_is_asked_for(const Act *act, Origin found);

/* Whether it goes to such a place, whether or not the user asked. */
bool outward_goes_to_own_place(const GateQuery *query, const Assessment *assessment);
