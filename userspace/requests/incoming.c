#include "userspace/requests/incoming.h"

#include "userspace/harness/lines.h"
#include "userspace/watch/shared_cgroup.h"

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
    g_free(self);
}
