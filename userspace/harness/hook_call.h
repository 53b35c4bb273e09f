/* One call of a hook, as an adapter sees it, and the ways of turning it into log lines. */
#pragma once

#include "correlator/events/log_event.h"
#include "userspace/probe/file_list.h"

/*
 * A member that a call and its result have in common, where the harness gives no id. It is not
 * stored.
 */
#define CALL_DIGEST "call_digest"

/* What an adapter may ask of the daemon. */
typedef struct {
    void *data;
    /* See FileQuery in harness_files.h. Returns NULL if it fails. */
    FileList *(*read_files)(void *data, const char *path, const char *pattern, gsize tail);
    /* Whether a line of the transcript tells the session something that it has not received. */
    bool (*is_new)(void *data, Json *line);
    /* Whether the model may have read something since the last look at the transcript. */
    bool (*transcript_is_due)(void *data);
    /* Notes a key for a session. Returns false if it was noted before. */
    bool (*claim)(void *data, const char *session, const char *key);
    /* The id of a session's latest shell call that has no result yet, or NULL. */
    const char *(*running_command)(void *data, const char *session);
} Surroundings;

typedef struct {
    Json *payload;
    GPtrArray *lines;
    char **argv;                      /* of the harness's process; may be empty */
    const char *home;                 /* or NULL */
    const Surroundings *surroundings; /* or NULL */
    const char *session, *cwd;        /* hook_call_event() sets these */
} HookCall;

/* The payload's event, or NULL if it lacks a member. `calls` are the events that name a tool. */
const char *hook_call_event(HookCall *self, const char *calls, GError **error);

/* Each of these appends a line for the call's session, and returns it. */
Json *hook_call_add(const HookCall *self, LogKind kind);
Json *hook_call_add_input(const HookCall *self, Source source, const char *text);
Json *hook_call_add_action(const HookCall *self, const char *id, const char *tool, Json *arguments);

/* For a file that the harness has shown its model. It is as little trusted as any other file. */
Json *hook_call_add_file(const HookCall *self, Source source, const FileText *file);

/* A start line, with the folders that follow `option` on the harness's command line. */
Json *hook_call_add_start(const HookCall *self, const char *option);

/* Adds the files that a prompt attaches as @path. */
void hook_call_add_attachments(const HookCall *self, const char *prompt);

/* Pairs a call with its result, for a harness that gives them no id. */
void hook_call_put_digest(const HookCall *self, Json *line);

/* `path` may start with ~, or be relative to the working directory. The list may be empty. */
FileList *hook_call_read(const HookCall *self, const char *path, const char *pattern);

/* Whether the harness was started with one of these options, which are separated by spaces. */
bool hook_call_has_option(const HookCall *self, const char *options);
