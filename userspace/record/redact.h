/*
 * Replaces credentials by keyed hashes before anything else sees them. Equal values get equal
 * marks, so a token can still be followed from a file to a command.
 */
#pragma once

#include "correlator/base/json.h"
#include "correlator/base/redaction.h"
#include "correlator/session/action.h"

typedef struct Redactor Redactor;

/* Its key is random and is never stored. */
Redactor *redactor_new(void);

/* Its key follows from a seed that is never stored either, and so is the same after a restart. */
Redactor *redactor_new_for_run(const guint8 *seed, const char *run, Micros started);

/* Its key and all its fingerprints, from which another process can make its like. Never store this.
 */
Json *redactor_describe(const Redactor *self);
Redactor *redactor_new_like(Json *described);

/*
 * The fingerprints of the values that it has come to know since the last call, encrypted with its
 * key; NULL if there are none, or if that key would not outlive it.
 */
Json *redactor_export_fresh(Redactor *self);
void redactor_import(Redactor *self, Json *exported);

/*
 * Numbers the marks in the order in which their values appear, so that one log always gives the
 * same output.
 */
void redactor_number_marks(Redactor *self);

void redactor_free(Redactor *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Redactor, redactor_free)

/* Takes the options for passwords from the policy's table of programs. */
void redactor_learn_programs(Redactor *self, const Policy *policy);

/*
 * A probe uses the key to make fingerprints of secret values, so it need not hand over the values.
 */
const guint8 *redactor_key(const Redactor *self);
void redactor_learn(Redactor *self, guint64 fingerprint);

/* A value that was once redacted is redacted wherever it turns up again in the same scope. */
void redactor_set_scope(Redactor *self, const char *scope);

/*
 * NULL if `text` holds no credential. Text that came from a secret's file is treated more harshly,
 * by its `exposure`, because such files come in every format.
 */
char *redact_text(Redactor *self, const char *text, Exposure exposure);

/* A part of a text that may be a credential. */
typedef struct {
    const char *start;
    gsize length;
    guint64 mark;
    bool is_token; /* it has the shape of a known issuer's tokens, and is no placeholder */
} Candidate;

typedef struct {
    bool (*choose)(void *data, const Candidate *candidate);
    void *data;
    const char *prefix; /* of the marks, in the place of REDACTED_PREFIX */
} Chooser;

/*
 * Replaces only what the chooser chooses, plain or encoded, and remembers nothing. NULL if it
 * chooses nothing.
 */
char *redact_chosen(Redactor *self, const char *text, const Chooser *chooser);

/* As redact_text(), but quick for the usual path, which has no long word. */
char *redact_path(Redactor *self, const char *path);

/* Likewise for a host's name. */
char *redact_host(Redactor *self, const char *host);

/* Redacts, in place, what a call is about to write to a secret's file, or the command that will. */
void redact_settings(Redactor *self, Json *value, bool is_command);

/* Redacts, in place, all of a log line but its ids. */
void redact_line(Redactor *self, Json *line, Exposure exposure);

/* Redacts a NULL-terminated array of allocated words in place. */
void redact_argv(Redactor *self, char **argv);

/*
 * Whether its memory of values is full. New values are then recognised only by their shape or
 * context.
 */
bool redactor_is_full(const Redactor *self);
