/* `sidelight undo` by a user who is not root. */
#pragma once

#include "userspace/requests/command_request.h"

/* Passes the request's `saver` member to a saver with the caller's rights, and its reply back. */
CommandFunc undo_request_serve;
