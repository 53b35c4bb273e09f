/* The conversations that harnesses keep on disk, read as lines of a session log. */
#pragma once

#include "userspace/harness/hook_call.h"

/* Marks an input that no hook reports. It is not stored. */
#define UNHOOKED "unhooked"

/* How far one transcript has been read. A format fills in what its records tell. */
typedef struct {
    const char *path; /* or NULL */
    GPtrArray *lines; /* those that have not been taken yet */
    char *session, *cwd;
    Micros time;
    bool is_subagent; /* if so, its prompts are a model's words */
    GHashTable *seen; /* ids that the format wants to remember */
    Json *notes;      /* an object of what else it needs for a later record */
    guint count;      /* of all lines */
    bool has_started;
} TranscriptState;

typedef struct {
    /*
     * Transcripts are below the folder that `variable` names, or else below `folder` in the home.
     */
    const char *variable, *folder;
    const char *const *patterns; /* NULL-terminated */
    /* For a file NAME.jsonl, the pattern in the folder NAME of its subagents' files; or NULL. */
    const char *subagents;
    /*
     * For a database: a query that gives each record as JSON, from the time ?1 in ms on; or NULL.
     */
    const char *query;
    /* The start of records that are large, and of no use; or NULL. */
    const char *bulk;

    /* The path of a file that `read` needs beside a transcript; or NULL if there is none. */
    char *(*companion)(const char *transcript);
    bool (*recognises)(Json *record);
    /* Returns false if the record is of an unknown type. */
    bool (*read)(TranscriptState *state, Json *record);
} TranscriptFormat;

TranscriptState transcript_state_new(const char *path);
void transcript_state_clear(TranscriptState *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TranscriptState, transcript_state_clear)

/* For formats. Takes over a line, completes it, and returns it. `id` may be NULL. */
Json *transcript_add(TranscriptState *self, const char *id, Json *line);
Json *transcript_add_prompt(TranscriptState *self, const char *id, const char *text);
Json *transcript_add_result(TranscriptState *self, const char *action, const char *text);

/* Keeps the questions of a call to a question tool, until its result takes them. May give NULL. */
void transcript_keep_questions(TranscriptState *self, const char *action, Json *arguments);
Json *transcript_take_questions(TranscriptState *self, const char *action);

/* Sets what a record says of its session, folder and time. Any of these may be NULL. */
void transcript_place(TranscriptState *self, const char *session, const char *cwd,
                      const char *time);

/* The lines in the last `tail` bytes of the transcript that a hook's payload names. */
GPtrArray *transcript_tail(const HookCall *call, const TranscriptFormat *format, gsize tail);

/*
 * Adds the inputs among those lines that the session has not received. An agent can write to its
 * transcript, so the user's words are never taken from there.
 */
void transcript_catch_up(const HookCall *call, const GPtrArray *lines);
