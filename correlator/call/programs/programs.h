/* Finds the operations of one simple command. Each family of programs has a file in this folder. */
#pragma once

#include "correlator/call/programs/invocation.h"

void program_read(Invocation *self);
