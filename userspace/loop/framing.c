#include "userspace/loop/framing.h"

#include "userspace/hook/protocol.h"

Framer framer_new(gsize most)
{
    return (Framer){g_string_new(NULL), .most = most};
}

void framer_clear(Framer *self)
{
    g_string_free(self->buffer, TRUE);
}

void framer_add(Framer *self, const char *bytes, gsize length)
{
    g_string_erase(self->buffer, 0, (gssize)self->taken);
    self->searched -= self->taken;
    self->taken = 0;
    g_string_append_len(self->buffer, bytes, (gssize)length);
}

bool framer_has_more(const Framer *self)
{
    return self->searched < self->buffer->len || (self->at_end && self->taken < self->buffer->len);
}

/* Returns the length of the greeting's line. */
static gsize read_greeting(const char *start, gsize have, Message *message)
{
    gsize most = MIN(have, GREETING_BYTES_MAX);
    const char *newline = memchr(start, '\n', most);
    gsize length = newline ? (gsize)(newline + 1 - start) : most;
    memcpy(message->greeting, start + strlen(HOOK_GREETING), length - strlen(HOOK_GREETING));
    g_strchomp(message->greeting);
    return length;
}

/*
 * Copies either the message or what follows it, whichever is shorter, and reuses the buffer for the
 * other. So the loop never copies a large message.
 */
static void hand_over(Framer *self, gsize start, gsize next, Message *message)
{
    GString *buffer = self->buffer;
    if (message->length < buffer->len - next) {
        message->storage = g_memdup2(buffer->str + start, message->length + 1);
        message->storage[message->length] = '\0';
        message->bytes = message->storage;
        self->searched = self->taken = next;
        return;
    }

    self->buffer = g_string_new_len(buffer->str + next, (gssize)(buffer->len - next));
    self->searched = self->taken = 0;
    message->storage = g_string_free(buffer, FALSE);
    message->storage[start + message->length] = '\0';
    message->bytes = message->storage + start;
}

bool framer_next(Framer *self, Message *message)
{
    const GString *buffer = self->buffer;
    const char *first = buffer->str + self->taken;
    gsize have = buffer->len - self->taken;
    *message = (Message){self->messages == 0 && g_str_has_prefix(first, HOOK_GREETING)};

    const char *newline = NULL;
    gsize start = self->taken;
    if (message->from_hook)
        start += read_greeting(first, have, message);
    else
        newline = memchr(buffer->str + self->searched, '\n', buffer->len - self->searched);
    self->searched = buffer->len;

    gsize end = newline ? (gsize)(newline - buffer->str) : buffer->len;
    bool too_large = end - start > self->most;
    if (have == 0 || !(newline || self->at_end || too_large))
        return false;

    message->number = ++self->messages;
    if (too_large) {
        framer_clear(self);
        *self = (Framer){g_string_new(NULL), .messages = self->messages, .at_end = true};
        return true;
    }
    message->length = end - start;
    hand_over(self, start, end + (newline != NULL), message);
    return true;
}
