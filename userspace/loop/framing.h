/*
 * Cuts a connection's bytes into messages: lines, or one greeting and a payload that runs to the
 * end.
 */
#pragma once

#include "correlator/base/base.h"

#define GREETING_BYTES_MAX 64

typedef struct {
    bool from_hook;
    char greeting[GREETING_BYTES_MAX]; /* what followed HOOK_GREETING */
    guint number;                      /* on its connection, from 1 */
    const char *bytes;                 /* with a NUL after them; NULL if they were too many */
    gsize length;
    char *storage; /* to be freed */
} Message;

typedef struct {
    GString *buffer;
    gsize taken, searched; /* offsets: the end of the last message, and of the newline search */
    guint messages;
    bool at_end; /* no more bytes will come */
    gsize most;  /* the most bytes that a message may have */
} Framer;

Framer framer_new(gsize most);
void framer_clear(Framer *self);
void framer_add(Framer *self, const char *bytes, gsize length);

/* Whether there are bytes that framer_next() has not looked at, or a last message to give. */
bool framer_has_more(const Framer *self);

/*
 * Returns false if no message is complete yet. After one that is too large, the framer takes no
 * more bytes.
 */
bool framer_next(Framer *self, Message *message);
