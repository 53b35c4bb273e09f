/*
 * An MCP server may answer a call with `input_required`. The client then repeats the call with a
 * new request id, the same arguments, and the server's `requestState` or the input. That is still
 * one action, so the gate's decision holds for it. All functions may be called from any thread.
 */
#pragma once

#include "correlator/base/json.h"

typedef struct McpRetries McpRetries;

McpRetries *mcp_retries_new(void);

/* Notes a tools/call request that goes on to the server. `call` is what a retry will get back. */
void mcp_retries_note_request(McpRetries *self, Json *request, Json *call);

/* Returns whether the reply asks for a retry of such a request. */
bool mcp_retries_note_reply(McpRetries *self, Json *reply);

/* If a request is a retry that a server asked for, returns its `call`, once. Else NULL. */
Json *mcp_retries_take(McpRetries *self, Json *request);
