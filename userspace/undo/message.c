#include "userspace/undo/message.h"

#include "userspace/hook/dial.h"
#include "userspace/probe/descriptor_passing.h"

#define MESSAGE_BYTES_MAX (256 << 20)

bool message_send(int socket, Json *message)
{
    const char *text = object_text(message);
    guint32 length = strlen(text);
    g_autoptr(GString) bytes = g_string_new_len((const char *)&length, sizeof length);
    g_string_append_len(bytes, text, length);
    return put_all(socket, bytes->str, bytes->len, true);
}

Json *message_receive(int socket)
{
    guint32 length;
    if (!receive_all(socket, &length, sizeof length) || length > MESSAGE_BYTES_MAX)
        return NULL;
    g_autofree char *text = g_malloc(length + 1);
    return receive_all(socket, text, length) ? object_parse(text, length, NULL) : NULL;
}
