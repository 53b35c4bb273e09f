#include "userspace/requests/command_request.h"

GError **command_request_error(const CommandRequest *self)
{
    return self->incoming->error ? NULL : &self->incoming->error;
}

void command_request_finish(void *data)
{
    g_autofree CommandRequest *self = data;
    g_autoptr(Json) reply = self->reply;
    if (self->incoming->error)
        json_put_text(reply, "error", self->incoming->error->message);
    incoming_answer(self->incoming, g_string_append_c(g_string_new(object_text(reply)), '\n'));
}
