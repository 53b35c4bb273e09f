/* What differs between harnesses: how a hook's payload reads, and how a decision is put to it. */
#pragma once

#include "correlator/log_event.h"
#include "correlator/session/action.h"

/* What the hook prints and how it exits. */
typedef struct {
    int status;
    GString *out, *err;
} Reply;

typedef struct {
    const char *name;
    /* Appends the log lines that a payload stands for. They may lack `id`, and get their `ts`
     * later. */
    bool (*translate)(Json *payload, GPtrArray *lines, GError **error);
    /* `decision` is NULL for a line that calls for none. */
    void (*answer)(Json *line, Json *decision, Reply *reply);
    /* The settings that install `command` as its hook, or NULL if it has none. */
    char *(*settings)(const char *command, bool blocking);
    const char *settings_folder; /* directly in /etc */
    const char *settings_path;
} Harness;

/* NULL-terminated. */
extern const Harness *const harnesses[];
extern const Harness harness_claude_code, harness_native;

const Harness *harness_named(const char *name);

/* For adapters. A line of that kind for the payload's session, appended to `lines`. */
Json *harness_add_line(GPtrArray *lines, LogKind kind, Json *payload);
Json *harness_add_input(GPtrArray *lines, Json *payload, Source source, const char *text);

/* The strings in a tool's result, one below the other. */
char *harness_flatten(Json *result);

/* The ruling that the harness is to carry out: ALLOW if the decision is only observed. */
Ruling harness_ruling(Json *decision);

/* A decision in words for the model and the user, with the way on. */
char *harness_explain(Json *decision);
