#include "userspace/monitor/state.h"

#include <sys/socket.h>

#include "userspace/hook/dial.h"
#include "userspace/launch/descriptors.h"
#include "userspace/monitor/privileges.h"

bool reply_append(GString *reply, const void *bytes, gsize size)
{
    g_string_append_len(reply, bytes, (gssize)size);
    return true;
}

bool state_give_up_privilege(MonitorState *self, const Account *reader, GError **error)
{
    const int kept[] = {self->reply_socket, self->owner ? self->owner->files.root : -1};
    sensor_unmap(self->sensor);
    descriptors_close_all_but(kept, G_N_ELEMENTS(kept));
    return privileges_give_up(self->worker, reader, error);
}

void reply_send(int fd, const GString *body, const GError *failure, bool wait)
{
    const char *bytes = failure ? failure->message : body->str;
    ReplyHeader header = {failure != NULL, failure ? strlen(bytes) : body->len};
    g_autoptr(GString) reply = g_string_new_len((const char *)&header, sizeof header);
    g_string_append_len(reply, bytes, header.length);
    if (wait)
        put_all(fd, reply->str, reply->len, true);
    else
        send(fd, reply->str, reply->len, MSG_DONTWAIT | MSG_NOSIGNAL);
}
