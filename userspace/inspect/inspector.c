#include "userspace/inspect/inspector.h"

#include <unistd.h>

#include "userspace/inspect/file_look.h"
#include "userspace/inspect/published.h"
#include "userspace/inspect/push_look.h"
#include "userspace/undo/message.h"

static void take_values(Inspection *self, Json *request)
{
    g_clear_pointer(&self->redactor, redactor_free);
    json_object_put(self->values);
    self->redactor = redactor_new_like(field(request, "redactor"));
    self->values = json_object_get(field(request, "values"));
}

static Json *answer(const Inspection *self, Json *request)
{
    if (field_text(request, "file"))
        return file_look(self, field_text(request, "file"));
    if (field(request, "push"))
        return push_look(self, field_text(request, "folder") ?: "/", field(request, "push"));
    return published_look(self, field_text(request, "secret") ?: "/",
                          field_text(request, "workspace") ?: "/");
}

void inspector_serve(int socket, const UserFiles *files, const Policy *policy, const char *home)
{
    Inspection self = {files, policy, home};
    for (Json *request; (request = message_receive(socket)); json_object_put(request)) {
        if (field(request, "redactor") || !self.redactor)
            take_values(&self, request);
        g_autoptr(Json) reply = answer(&self, request);
        message_send(socket, reply);
    }
    _exit(0);
}
