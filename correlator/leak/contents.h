/* What the daemon has found in secret files and in the environment. It holds no secret itself. */
#pragma once

#include "correlator/base/archive.h"
#include "correlator/session/context.h"

/* Stands for the path of all the variables of the harness's environment. */
#define ENVIRONMENT_PATH "$"

typedef struct {
    bool is_harmless; /* it holds nothing of what makes its kind of file a secret */
    GPtrArray *hosts; /* the hosts that the file names, where its credentials are meant to go */
} Content;

/* One credential. */
typedef struct {
    char *path;     /* of its file, or its variable as $NAME */
    char *name;     /* its key in that file, or NULL */
    char *issuers;  /* the domains that it is good at, separated by spaces; or NULL */
    bool is_pushed; /* a remote has it, so it is no secret */
} KnownValue;

typedef struct Contents Contents;

Contents *contents_new(void);
void contents_free(Contents *self);

/* Takes the files of a `secrets` line. */
void contents_learn(Contents *self, Json *files);

/*
 * Notes that the session wrote the file. Hosts that turn up in it later are ignored, since the
 * session could add an attacker's host to make it an allowed destination.
 */
void contents_note_written(Contents *self, const char *path);

/* NULL if the file was not looked at. */
const Content *contents_of(const Contents *self, const char *path);

/* The value for which a redaction's mark stands. NULL if there is none, or it is pushed. */
const KnownValue *contents_value(const Contents *self, guint64 mark);

/* Each mark, as a number → KnownValue. */
GHashTable *contents_values(const Contents *self);

/* Whether the path is in another worktree of the workspace, or in a repository that the session
 * works on. */
bool contents_in_project(const Contents *self, const Context *context, const char *path);

void contents_archive(Contents *self, Archive *archive);
