#include "userspace/requests/undo_request.h"

#include "userspace/undo/files.h"
#include "userspace/undo/message.h"

/* A user's journals are in their own part of the vault, so they can reach no other's. */
void undo_request_serve(CommandRequest *request)
{
    MonitorRequest asked = {REQUEST_SAVER_FOR_CALLER, .caller = {request->incoming->peer->pid}};
    g_auto(Descriptor) saver =
        monitor_open(request->worker->monitor, &asked, command_request_error(request));
    Json *wanted = field(request->fields, "saver");
    Json *reply =
        saver >= 0 && wanted && message_send(saver, wanted) ? message_receive(saver) : NULL;
    if (!reply)
        fail(command_request_error(request), "the undo did not finish; run it again");
    json_put(request->reply, "saver", reply);
    command_request_finish(request);
}
