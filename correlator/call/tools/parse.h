/* The first stage of the gate: from a logged action to what it would do. */
#pragma once

#include "correlator/call/parsed_call.h"

ParsedCall *parsed_call_parse(const CallContext *context, const LoggedCall *logged);
