/* What differs between harnesses: how a hook's payload reads, and how a decision is put to it. */
#pragma once

#include "correlator/events/log_event.h"
#include "correlator/gate/line_decision.h"
#include "userspace/harness/settings.h"

/* In place of an id: a member that a call and its result have in common. It is not stored. */
#define CALL_DIGEST "call_digest"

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
    void (*answer)(Json *line, const LineDecision *decision, Reply *reply);
    /* Edits the text of its managed settings. NULL if it has none. */
    char *(*settings)(const char *text, Hooking hooking, GError **error);
    const char *settings_folder; /* directly in /etc */
    const char *settings_path;
    const char *drop_in_path; /* a file of Sidelight's own that it would read too, or NULL */
    const char *const *memory_folders; /* NULL-terminated, or NULL; see memory_files_find() */
    const char *caveat;
    bool can_ask; /* its own user for an approval */
} Harness;

/* For adapters. The payload's event, or NULL if it lacks a member. `calls` are the events of tools.
 */
const char *harness_event(Json *payload, const char *calls, GError **error);

/* A line of that kind for the payload's session, appended to `lines`. */
Json *harness_add_line(GPtrArray *lines, LogKind kind, Json *payload);
Json *harness_add_input(GPtrArray *lines, Json *payload, Source source, const char *text);

/* Passes on what the daemon has to tell the model at a session's start. */
void harness_give_notice(Json *line, Reply *reply);

/* The strings in a tool's result, one below the other. */
char *harness_flatten(Json *result);

/* The ruling that the harness is to carry out: ALLOW if there is none, or it is only observed. */
Ruling harness_ruling(const LineDecision *decision);

/* Whether the harness is to ask its user, as no approval has been refused it. */
bool harness_asks(const LineDecision *decision);

/* A decision in words for the model and the user, with the way on. */
char *harness_explain(const LineDecision *decision);
