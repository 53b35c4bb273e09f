/*
 * What network.c knows about HTTP clients, for the code that judges the commands that the kernel
 * sees.
 */
#pragma once

#include "correlator/call/command_line.h"

/* Whether an HTTP client's option, such as --header, takes what it logs in with. */
bool network_is_login_option(const char *option);

/* Whether an HTTP client is told to send a body. */
bool network_request_has_body(const CommandLine *line);
