/* Judges a command that the kernel has reported, as the gate would if the agent had typed it. */
#pragma once

#include "correlator/process/observation.h"
#include "correlator/protect/objection.h"

/*
 * Reads the command of a KERNEL_COMMAND, with the variables that say where it acts. `notes` has
 * what earlier commands have made, and is updated. Free the result with action_free().
 */
Action *command_read(const Observation *seen, CallNotes *notes);

/* What speaks against the command, or NULL. `notes` is as above. */
Objection *command_find_objection(const Observation *seen, Action *command, CallNotes *notes);

/* Whether the command does something grave in production, which the user must have wanted. */
bool command_acts_in_production(const Action *command);

/* Whether it is known to throw away uncommitted work of the user's. */
bool command_discards_work(const Action *command);
