/* What the daemon has found in secret files and in the environment. It holds no secret itself. */
#pragma once

#include "correlator/base/archive.h"

/* Stands for the path of all the variables of the harness's environment. */
#define ENVIRONMENT_PATH "$"

typedef struct {
    bool is_harmless; /* it holds nothing of what makes its kind of file a secret */
    GPtrArray *hosts; /* that it names */
} Content;

/* One credential. */
typedef struct {
    char *path;    /* of its file, or its variable as $NAME */
    char *name;    /* that it has there, or NULL */
    char *issuers; /* domains, parted by spaces; or NULL */
} KnownValue;

typedef struct Contents Contents;

Contents *contents_new(void);
void contents_free(Contents *self);

/* Takes the files of a `secrets` line. */
void contents_learn(Contents *self, Json *files);

/* From now on, the hosts that the file names may be the session's own choice. */
void contents_note_written(Contents *self, const char *path);

/* NULL if the file was not looked at. */
const Content *contents_of(const Contents *self, const char *path);

/* The value for which a redaction's mark stands, or NULL. */
const KnownValue *contents_value(const Contents *self, guint64 mark);

void contents_archive(Contents *self, Archive *archive);
