/* The store as one caller may see it: a user their own runs, an operator all. */
#pragma once

#include "userspace/requests/command_request.h"

CommandFunc store_request_sessions, store_request_entries, store_request_state,
    store_request_grants, store_request_search, store_request_tally, store_request_triage;
