#include "userspace/requests/incoming.h"

#include <malloc.h>

#include "userspace/harness/lines.h"
#include "userspace/watch/shared_cgroup.h"

#define LARGE_MESSAGE_BYTES ((gsize)512 << 10)

void incoming_parse(Incoming *self)
{
    Message *message = &self->message;
    if (self->parsed)
        return;
    self->parsed = true;

    if (!message->bytes)
        fail(&self->error, "it is " PAYLOAD_TOO_BIG);
    else if (message->from_hook || strspn(message->bytes, " \t\r") < message->length)
        self->payload = line_parse(message->bytes, message->length, &self->error);
    g_clear_pointer(&message->storage, g_free);
    message->bytes = NULL;
}

Run *incoming_run(const Incoming *self)
{
    return self->watch ? runs_find_process(watch_runs(self->watch), self->peer->pid) : NULL;
}

void incoming_answer(Incoming *self, GString *reply)
{
    if (reply)
        connection_answer(self->connection, reply);
    g_free(self->message.storage);
    json_object_put(self->payload);
    g_clear_pointer(&self->watch, watch_unref);
    g_clear_error(&self->error);
    /* glibc keeps freed memory that lies below a block in use, unless it is told to return it. */
    if (self->message.length >= LARGE_MESSAGE_BYTES)
        malloc_trim(0);
    g_free(self);
}
