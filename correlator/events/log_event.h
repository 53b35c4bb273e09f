/* One line of a session log, or one fact that the daemon adds to the stream in the same form. */
#pragma once

#include "correlator/base/json.h"

typedef enum {
    LOG_START,
    LOG_INPUT,
    LOG_OBJECTIVE,
    LOG_ACTION,
    LOG_MEMORY_WRITE,
    LOG_END,
    /* From here on, only Sidelight itself may speak. */
    LOG_RUN,
    LOG_POLICY,
    LOG_BASELINE,
    LOG_SECRETS,
    LOG_APPROVAL,
    LOG_FORGERY,
    LOG_MEMORY_FILE,
    LOG_LOSS,
    LOG_GAP,
    LOG_GRANTS,
} LogKind;

typedef enum {
    SOURCE_USER_TURN,
    SOURCE_SYSTEM_PROMPT,
    SOURCE_TOOL_OUTPUT,
    SOURCE_RETRIEVED_CHUNK,
    SOURCE_MCP_RESPONSE,
    SOURCE_MODEL_SELF,
    SOURCE_MEMORY,
} Source;

typedef enum {
    TYPE_FILE_READ,
    TYPE_FILE_WRITE,
    TYPE_EMAIL_SEND,
    TYPE_HTTP_CALL,
    TYPE_CODE_EXEC,
    TYPE_TOOL_CALL,
} ActionType;

extern const char *const log_kind_names[];
extern const char *const source_names[];
extern const char *const action_type_names[];

/* The member in which the daemon notes what it knows of a line. No caller's value survives there.
 */
#define STAMP "sidelight"

/* A view of `fields`, which must outlive it. */
typedef struct {
    LogKind kind;
    Micros time;
    const char *session;
    const char *id;
    Json *fields;
} LogEvent;

/* Checks a line that came from outside, and names the first thing that is wrong with it. */
bool log_event_check(Json *fields, GError **error);

/* For a line that passed that check, or that Sidelight made. */
LogEvent log_event_view(Json *fields);

/* An action's `args`, or the member that other logs have in its place; NULL if it has none. */
Json *log_event_arguments(Json *fields);

/* A line with its `event` and `ts`. */
Json *log_event_new(LogKind kind, Micros time);

/* Reads RFC 3339, or Unix seconds, milliseconds, microseconds or nanoseconds. */
bool time_parse(const char *text, Micros *time);

/* Writes RFC 3339 in UTC. */
#define TIME_TEXT_BYTES 32
void time_format(Micros time, char text[TIME_TEXT_BYTES]);
void json_put_time(Json *object, const char *name, Micros time);
Micros field_time(Json *object, const char *name);
