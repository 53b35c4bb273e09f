/* Tells a correlator a story, step by step. The user is dev, and works in /home/dev/project. */
#pragma once

#include "correlator/correlator.h"
#include "tests/unit/unit.h"

#define HARNESS_PID 100
#define KEY_PATH "/home/dev/.ssh/id_ed25519"

typedef struct {
    Lexicon *lexicon;
    Policy *policy;
    Correlator *correlator;
    Micros now;
    guint steps;
    guint32 reporter;
    Json *decision; /* the latest */
    const char *refusal;
    Json *findings; /* by id */
    Json *joins;    /* path → "ACTION JOIN" of the latest event on it */
    GString *gaps;
    char action[16]; /* the latest one's id */
    guint32 shell;   /* the pid of its shell */
} Story;

/* `run` has more members for the run's first line, such as "'observe':true". */
Story *story_new(const char *policy, const char *run);

/* With a harness process, and a kernel that watches it. */
Story *story_watched(const char *policy, const char *run);

void story_free(Story *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Story, story_free)

/* Takes over a log line, and fills in what it lacks. Returns the decision, or "". */
const char *story_line(Story *self, Json *line);

void story_input(Story *self, const char *source, const char *text);
void story_user(Story *self, const char *text);

/* The latest action's result. */
void story_result(Story *self, const char *text);

/* `arguments` are the members of a JSON object. In a watched story, bash also starts a shell. */
const char *story_call(Story *self, const char *tool, const char *arguments);
const char *story_bash(Story *self, const char *command);

/* Takes over a kernel event's line. */
void story_kernel(Story *self, Json *line);

/* Forks from `parent` and executes a program of root's. Returns the new pid. */
guint32 story_spawn(Story *self, guint32 parent, const char *command_line);

void story_open(Story *self, guint32 pid, const char *access, const char *path);
void story_send(Story *self, guint32 pid, const char *address);

/* "KIND CONFIDENCE ACTION" for each finding, separated by "; ". */
char *story_findings(Story *self);
