/*
 * A policy may be several files, of which each is laid over those before it. They are stored and
 * passed on as one text.
 */
#pragma once

#include "correlator/base/keyfile.h"

typedef struct {
    char *origin; /* the file's name, for messages */
    char *text;
    GPtrArray *lines; /* KeyLine */
} Layer;

/* Appends a file to a policy's text. The first file has a NULL `origin`. */
void layers_append(GString *all, const char *origin, const char *text);

/* An array of Layer. `origin` is the first file's. An error starts with "ORIGIN:LINE: ". */
GPtrArray *layers_parse(const char *all, const char *origin, GError **error);

/*
 * The layers as one text again, without webhooks and alert commands, because that text is stored. A
 * webhook's address is its password, and a command or a comment beside it may hold one too.
 */
char *layers_text_to_store(const GPtrArray *layers);

/* A short hash of what the files say. Their names, comments and spacing don't count. */
char *layers_digest(const GPtrArray *layers);
