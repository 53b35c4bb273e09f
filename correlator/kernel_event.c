#include "correlator/kernel_event.h"

#include <netinet/in.h>

const char *const kernel_kind_names[] = {
    "fork", "exec", "exit", "open", "rename", "unlink", "read", "write", "connect", "send", NULL,
};
static const char *const outcome_names[] = {"done", "denied", "attempted", NULL};
static const char *const access_names[] = {"none", "read", "write", "read_write", NULL};

KernelEvent *kernel_event_copy(const KernelEvent *event)
{
    KernelEvent *copy = g_memdup2(event, sizeof *event);
    copy->path = g_strdup(event->path);
    copy->other = g_strdup(event->other);
    copy->address = g_strdup(event->address);
    copy->argv = g_strdupv(event->argv);
    return copy;
}

void kernel_event_free(KernelEvent *copy)
{
    g_free((char *)copy->path);
    g_free((char *)copy->other);
    g_free((char *)copy->address);
    g_strfreev(copy->argv);
    g_free(copy);
}

static const char *other_name(KernelKind kind)
{
    return kind == KERNEL_EXEC ? "script" : "to";
}

static const char *number_name(KernelKind kind)
{
    return kind == KERNEL_FORK ? "parent" : "status";
}

/* Written by hand because json-c would allocate for each field of every event. */
static void write_string(GString *out, const char *text)
{
    g_string_append_c(out, '"');
    while (*text) {
        const char *start = text;
        while ((guchar)*text >= ' ' && *text != '"' && *text != '\\')
            text++;
        g_string_append_len(out, start, text - start);
        if (*text)
            g_string_append_printf(out, (guchar)*text < ' ' ? "\\u%04x" : "\\%c", *text);
        text += *text != '\0';
    }
    g_string_append_c(out, '"');
}

static void write_name(GString *out, const char *name)
{
    g_string_append_c(out, ',');
    g_string_append_c(out, '"');
    g_string_append(out, name);
    g_string_append_c(out, '"');
    g_string_append_c(out, ':');
}

static void write_text(GString *out, const char *name, const char *text)
{
    if (!text)
        return;
    write_name(out, name);
    write_string(out, text);
}

static void write_digits(GString *out, guint64 number)
{
    char digits[20];
    gsize at = sizeof digits;
    do
        digits[--at] = (char)('0' + number % 10);
    while (number /= 10);
    g_string_append_len(out, digits + at, (gssize)(sizeof digits - at));
}

static void write_number(GString *out, const char *name, guint64 number)
{
    write_name(out, name);
    write_digits(out, number);
}

static void write_flag(GString *out, const char *name, bool flag)
{
    if (!flag)
        return;
    write_name(out, name);
    g_string_append(out, "true");
}

static void write_argv(GString *out, char **argv)
{
    write_name(out, "argv");
    g_string_append_c(out, '[');
    for (char **word = argv; *word; word++) {
        if (word > argv)
            g_string_append_c(out, ',');
        write_string(out, *word);
    }
    g_string_append_c(out, ']');
}

void kernel_event_write(const KernelEvent *event, const char *action, const char *join,
                        bool ambiguous, GString *out)
{
    g_string_append(out, "{\"ts\":");
    write_digits(out, event->time);
    write_text(out, "kind", kernel_kind_names[event->kind]);
    write_number(out, "pid", event->pid);
    write_text(out, "path", event->path);
    write_text(out, other_name(event->kind), event->other);
    if (event->argv)
        write_argv(out, event->argv);
    if (event->kind == KERNEL_OPEN)
        write_text(out, "access", access_names[event->reads | event->writes << 1]);
    if (event->kind == KERNEL_FORK || event->kind == KERNEL_EXIT)
        write_number(out, number_name(event->kind), event->number);
    if (event->address) {
        write_text(out, "address", event->address);
        write_number(out, "port", event->port);
        write_text(out, "protocol",
                   event->protocol == IPPROTO_TCP   ? "tcp"
                   : event->protocol == IPPROTO_UDP ? "udp"
                                                    : "other");
    }
    if (event->bytes)
        write_number(out, "bytes", event->bytes);
    if (event->count != 1)
        write_number(out, "count", event->count);
    write_text(out, "outcome", outcome_names[event->outcome]);
    write_flag(out, "folded", event->folded);
    write_flag(out, "cut", event->cut);
    write_flag(out, "unverified", event->unverified);
    write_text(out, "action", action);
    write_text(out, "join", join);
    write_flag(out, "ambiguous", ambiguous);
    if (event->started)
        write_number(out, "started", event->started);
    if (event->mode) {
        write_number(out, "inode", event->file.inode);
        write_number(out, "device", event->file.device);
        write_number(out, "generation", event->file.generation);
        write_number(out, "changed", MAX(event->changed, 0));
        write_number(out, "owner", event->owner);
        write_number(out, "mode", event->mode);
    }
    write_number(out, "seq", event->seq);
    g_string_append_c(out, '}');
    g_string_append_c(out, '\n');
}

KernelEvent *kernel_event_read(Json *line)
{
    int kind = name_index(kernel_kind_names, field_text(line, "kind"));
    if (kind < 0)
        return NULL;
    int access = MAX(name_index(access_names, field_text(line, "access")), 0);
    const char *protocol = field_text(line, "protocol");
    KernelEvent view = {
        .seq = field_int(line, "seq"),
        .time = field_int(line, "ts"),
        .pid = field_int(line, "pid"),
        .kind = kind,
        .outcome = MAX(name_index(outcome_names, field_text(line, "outcome")), 0),
        .cut = field_flag(line, "cut"),
        .unverified = field_flag(line, "unverified"),
        .folded = field_flag(line, "folded"),
        .reads = access & 1,
        .writes = access & 2,
        .path = field_text(line, "path"),
        .other = field_text(line, other_name(kind)),
        .number = field_int(line, number_name(kind)),
        .count = field(line, "count") ? field_int(line, "count") : 1,
        .bytes = field_int(line, "bytes"),
        .started = field_int(line, "started"),
        .file = {json_object_get_uint64(field(line, "inode")), field_int(line, "device"),
                 field_int(line, "generation")},
        .changed = field_int(line, "changed"),
        .owner = field_int(line, "owner"),
        .mode = field_int(line, "mode"),
        .address = field_text(line, "address"),
        .port = field_int(line, "port"),
        .protocol = same(protocol, "tcp")   ? IPPROTO_TCP
                    : same(protocol, "udp") ? IPPROTO_UDP
                                            : 0,
    };
    KernelEvent *event = kernel_event_copy(&view);
    if (kind == KERNEL_EXEC) {
        GPtrArray *argv = g_ptr_array_new();
        field_texts(line, "argv", argv);
        g_ptr_array_add(argv, NULL);
        event->argv = (char **)g_ptr_array_free(argv, FALSE);
    }
    return event;
}

char *kernel_event_peer(const KernelEvent *event)
{
    return g_strdup_printf(strchr(event->address, ':') ? "[%s]:%u" : "%s:%u", event->address,
                           event->port);
}
