/* Session-log lines as they come from files and sockets: parsed, checked and made safe to use. */
#pragma once

#include "correlator/events/log_event.h"

/* The most that one payload or one line of a log may hold. */
#define PAYLOAD_BYTES_MAX ((gsize)16 << 20)
#define PAYLOAD_TOO_BIG "larger than the limit of 16 MiB"

/*
 * Parses one JSON object from untrusted bytes, replacing any that are not UTF-8. If it has too many
 * values (see json_limit.h), a tool's result in it becomes one string that holds the result's JSON.
 * If it still has too many, it is refused.
 */
Json *line_parse(const char *bytes, gsize length, GError **error);

/*
 * Checks a line, and removes any stamp from it, since only Sidelight may write one. If the only
 * fault is an input's unknown source, it sets `error` but returns true, and the input becomes
 * untrusted.
 */
bool line_admit(Json *line, GError **error);

/* New lines, which still lack their session and their time. `id` may be NULL. */
Json *line_new(LogKind kind);
Json *line_new_input(Source source, const char *text);
Json *line_new_action(const char *id, const char *tool, Json *arguments);

/* An input from a file that a harness has read by itself. */
Json *line_new_file(Source source, const char *path, const char *text);

/* The texts in the result of a harness's own tool, one below the other, without its bookkeeping. */
char *line_text_of_result(Json *result);

/*
 * Likewise, for data whose shape an attacker may have chosen. No member is skipped as bookkeeping.
 */
char *line_text_of_data(Json *data);

/* The ids that the MCP proxy makes up for its session and its calls start so. */
#define PROXY_ID_PREFIX "mcp-"

/* An MCP tool's name in the one form that rules and reports use: mcp__SERVER__TOOL. NULL without a
 * `tool`. */
char *line_mcp_tool(const char *server, const char *tool);
