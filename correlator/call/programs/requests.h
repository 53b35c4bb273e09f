/* Requests to a web API that delete something: an HTTP DELETE, or a GraphQL mutation. */
#pragma once

#include "correlator/call/programs/invocation.h"

/* Adds the operation of a DELETE request to an address. */
Operation *requests_add_delete(Invocation *self, const char *address);

/* Adds an operation for each deleting mutation in the command's words or input. */
void requests_read_mutations(Invocation *self, const char *address);

/* Likewise for one text. `command` and `address` may be NULL. */
void requests_read_graphql(ParsedCall *call, const CallContext *context,
                           const SimpleCommand *command, const char *address, const char *text);
