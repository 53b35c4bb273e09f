/* What the MCP proxy makes of the messages that pass it. Both directions may call at once. */
#pragma once

#include "correlator/base/json.h"

typedef struct Mcp Mcp;

Mcp *mcp_new(const char *socket, bool observe, const char *name);

/* NULL if the client's message may go on to the server; else the line that answers it instead. */
char *mcp_from_client(Mcp *self, const char *line, gsize length);

/* Records what the server said, before the client gets it. */
void mcp_from_server(Mcp *self, const char *line, gsize length);
