/* One line of a session log, or one fact that the daemon adds to the stream in the same form. */
#pragma once

#include "correlator/base/timestamp.h"
#include "correlator/events/gap.h"
#include "correlator/events/run_info.h"
#include "correlator/events/stamp.h"

typedef enum {
    LOG_START,
    LOG_INPUT,
    LOG_OBJECTIVE,
    LOG_ACTION,
    LOG_MEMORY_WRITE,
    LOG_IDLE, /* the agent has finished its turn, and waits for the user */
    LOG_END,
    /* Only Sidelight itself may write the kinds below. */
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
    LOG_OWNER,     /* the user who owns a watched cgroup has become known */
    LOG_HOOK_CALL, /* a hook called, but its payload gave no line; stored as "heard" */
    LOG_CHANGES,   /* what an action did to files; or with a text, what undo does not cover */
    LOG_WORK,      /* the user's uncommitted work */
    LOG_KIND_COUNT,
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

/* Describes one of source_names for people, as in "a tool's output". */
const char *source_in_words(const char *source);

typedef struct {
    const char *tool;
    const char *type; /* one of action_type_names, or NULL */
    Json *arguments, *annotations;
    const char *reported_decision; /* what the harness's log says it decided */
    double reported_drift;
} LoggedCall;

/* A change of the objective. A member that is NULL leaves that part unchanged. */
typedef struct {
    const char *task, *subtask, *egress;
    Json *resources, *internal_domains; /* a text, or an array of texts */
} ObjectiveChange;

/* An answer to a request for approval. */
typedef struct {
    bool granted;
    bool held;       /* the call was waiting for it, and so uses it up */
    bool in_harness; /* the harness asked its own user */
    const char *by;  /* NULL if nobody answered */
    const char *why; /* why nobody answered */
} ApprovalAnswer;

/* A view of a line, which must outlive it. Only the member for its kind is set. */
typedef struct {
    LogKind kind;
    Micros time;
    const char *session, *id, *cwd;
    const char *text;   /* of an input, a memory write, a policy, or new lines of a memory file */
    const char *cause;  /* the id of the input that the harness names as its cause */
    const char *action; /* the id of the action that it is the result of, or part of */
    Stamp stamp;

    struct {
        const char *agent;
        Json *folders; /* more of the workspace, which the user has added */
    } start;
    struct {
        Source source;
        bool describes_tools;
        bool scheduled;         /* it is a prompt that the harness will send later, by itself */
        const char *path;       /* the file that the harness read it from without a call */
        const char *provenance; /* of memory */
        Json *planted;          /* of memory: the file, session and input that it came from */
    } input;
    ObjectiveChange objective;
    LoggedCall call;
    struct {
        const char *provenance, *justification;
        Json *detail;
    } memory_write;

    RunInfo run;
    HostSnapshot owner;
    struct {
        const char *agent;
        Json *tallies;
    } baseline;
    struct {
        Json *files; /* each with its path, and its identity or what it holds */
        Json *links;
        Json *looks; /* see leak/carriers.h */
    } secrets;
    ApprovalAnswer approval;
    struct {
        guint32 pid;
        const char *what;
    } forgery;
    struct {
        const char *path;
    } memory_file;
    struct {
        guint64 count;
    } loss;
    Gap gap;
    struct {
        Json *keys;
    } grants;
    struct {
        guint32 pid;
    } hook_call;
    Json *changes, *work; /* see undo/summary.h; `work` is NULL while that is not known */
} LogEvent;

/* Checks a line that came from outside, and names the first thing that is wrong with it. */
bool log_event_check(Json *fields, GError **error);

/* For a line that passed that check, or that Sidelight made. */
LogEvent log_event_read(Json *line);

/* The line for an event of Sidelight's own making. */
Json *log_event_write(const LogEvent *self);

/* LOG_KIND_COUNT if the line is of no known kind. */
LogKind log_kind_of(Json *line);

/* An action's `args`, or the member that other logs have in its place; NULL if it has none. */
Json *log_event_arguments(Json *fields);
