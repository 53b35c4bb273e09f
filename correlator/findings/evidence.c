#include "correlator/findings/evidence.h"

#include "correlator/text/paths.h"

#define COMMAND_BYTES 160

Json *evidence_new(const Process *process, const Join *join, const KernelEvent *event,
                   const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    Json *evidence = json_object_new_object();
    put_time(evidence, "ts", event->time);
    put_text(evidence, "kind", kernel_kind_names[event->kind]);
    put_int(evidence, "pid", event->pid);
    put_text(evidence, "program", process->image->name);
    put_text(evidence, "text", text);
    if (event->path)
        put_text(evidence, "path", event->path);
    if (event->address) {
        put_text(evidence, "address", event->address);
        put_int(evidence, "port", event->port);
    }
    if (event->bytes)
        put_int(evidence, "bytes", (gint64)event->bytes);
    put_int(evidence, "count", (gint64)event->count);
    put_text(evidence, "action", join->action ? join->action->id : NULL);
    put_text(evidence, "join", join_names[join->kind]);
    if (join->ambiguous)
        put_flag(evidence, "ambiguous", true);
    put_int(evidence, "seq", (gint64)event->seq);
    return evidence;
}

static char *object_of(const Context *context, const KernelEvent *event)
{
    if (event->address)
        return kernel_event_peer(event);
    if (event->argv) {
        g_autofree char *line = g_strjoinv(" ", event->argv);
        return text_brief(line, COMMAND_BYTES);
    }
    g_autofree char *path = path_for_display(event->path ?: "", context->home);
    g_autofree char *other = event->other ? path_for_display(event->other, context->home) : NULL;
    return g_strconcat(path, other ? " to " : NULL, other, NULL);
}

Json *evidence_plain(const Context *context, const Process *process, const Join *join,
                     const KernelEvent *event)
{
    static const char *const verbs[][2] = {
        [KERNEL_FORK] = {"started", "start"},
        [KERNEL_EXEC] = {"ran", "run"},
        [KERNEL_EXIT] = {"ended", "end"},
        [KERNEL_OPEN] = {"read", "read"},
        [KERNEL_RENAME] = {"renamed", "rename"},
        [KERNEL_UNLINK] = {"removed", "remove"},
        [KERNEL_READ] = {"read", "read"},
        [KERNEL_WRITE] = {"wrote", "write"},
        [KERNEL_CONNECT] = {"connected to", "connect to"},
        [KERNEL_SEND] = {"sent data to", "send data to"},
    };
    KernelKind kind = event->kind == KERNEL_OPEN && event->writes ? KERNEL_WRITE : event->kind;
    bool done = event->outcome == OUTCOME_DONE;
    g_autofree char *object = object_of(context, event);
    return evidence_new(process, join, event, "%s%s %s%s", done ? "" : "tried to ",
                        verbs[kind][!done], object,
                        event->outcome == OUTCOME_DENIED ? " and was refused" : "");
}

bool evidence_outdates(Json *later, Json *known)
{
    return same(field_text(later, "kind"), "send") && same(field_text(known, "kind"), "connect") &&
           same(field_text(later, "address"), field_text(known, "address")) &&
           field_int(later, "port") == field_int(known, "port");
}

bool evidence_merge(Json *known, Json *more)
{
    if (field_int(known, "seq") == field_int(more, "seq"))
        return true;
    if (!same(field_text(known, "text"), field_text(more, "text")) ||
        !same(field_text(known, "program"), field_text(more, "program")))
        return false;
    put_int(known, "count", field_int(known, "count") + field_int(more, "count"));
    if (field(more, "bytes"))
        put_int(known, "bytes", field_int(known, "bytes") + field_int(more, "bytes"));
    return true;
}
