#include "correlator/process/evidence.h"

#include "correlator/base/brief_path.h"
#include "correlator/base/paths.h"

#define COMMAND_BYTES 160

Json *evidence_new(const Process *process, const Join *join, const KernelEvent *event,
                   const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    Json *evidence = json_object_new_object();
    json_put_time(evidence, "ts", event->time);
    json_put_text(evidence, "kind", kernel_kind_names[event->kind]);
    json_put_int(evidence, "pid", event->pid);
    json_put_text(evidence, "program", process->image->name);
    json_put_text(evidence, "text", text);
    if (event->path)
        json_put_text(evidence, "path", event->path);
    if (event->address) {
        json_put_text(evidence, "address", event->address);
        json_put_int(evidence, "port", event->port);
    }
    if (event->host)
        json_put_text(evidence, "host", event->host);
    if (event->kind == KERNEL_SEND && event->bytes)
        json_put_int(evidence, "bytes", (gint64)event->bytes);
    json_put_int(evidence, "count", (gint64)event->count);
    json_put_text(evidence, "action", join->action ? join->action->id : NULL);
    json_put_text(evidence, "join", join_names[join->kind]);
    if (join->ambiguous)
        json_put_flag(evidence, "ambiguous", true);
    json_put_int(evidence, "seq", (gint64)event->seq);
    return evidence;
}

static char *object_of(const Context *context, const KernelEvent *event)
{
    if (event->address)
        return kernel_event_peer(event);
    if (event->kind == KERNEL_HOLD)
        return g_strdup("a server outside the run");
    if (event->kind == KERNEL_EXEC) {
        g_autofree char *line = g_strjoinv(" ", event->argv);
        return text_brief_keeping_name(line, COMMAND_BYTES);
    }
    if (kernel_event_reaches_into_process(event) || event->kind == KERNEL_SIGNAL)
        return g_strdup_printf("pid %d%s", (int)event->target,
                               event->outside ? ", outside the run" : "");
    g_autofree char *path = path_for_display(event->path ?: "", context->home);
    g_autofree char *other = event->other ? path_for_display(event->other, context->home) : NULL;
    if (!other)
        return g_steal_pointer(&path);
    return g_strconcat(path, event->kind == KERNEL_MOUNT ? " on " : " to ", other, NULL);
}

static char *words_for_protected(const Context *context, const KernelEvent *event)
{
    static const char *const verbs[CHANGE_COUNT][2] = {
        [CHANGE_WRITE] = {"wrote to", "write to"},
        [CHANGE_UPDATE] = {"opened for writing", "open for writing"},
        [CHANGE_TRUNCATE] = {"truncated", "truncate"},
        [CHANGE_REMOVE] = {"removed", "remove"},
        [CHANGE_REMOVE_TREE] = {"removed the folder", "remove the folder"},
        [CHANGE_MOVE] = {"moved", "move"},
        [CHANGE_REPLACE] = {"replaced", "replace"},
        [CHANGE_MAY_REPLACE] = {"moved a file to", "move a file to"},
        [CHANGE_LINK] = {"made a hard link to", "make a hard link to"},
        [CHANGE_CREATE] = {"created", "create"},
        [CHANGE_MAKE_FOLDER] = {"created", "create"},
    };
    int change = MAX(name_index(file_change_names, event->change), 0);
    bool tried = event->outcome == OUTCOME_DENIED;
    g_autofree char *path = object_of(context, event);
    return g_strconcat(tried ? "tried to " : "", verbs[change][tried], " ", path, NULL);
}

char *evidence_words(const Context *context, const KernelEvent *event)
{
    static const char *const verbs[KERNEL_KIND_COUNT][2] = {
        [KERNEL_FORK] = {"started"},
        [KERNEL_EXEC] = {"ran"},
        [KERNEL_EXIT] = {"ended"},
        [KERNEL_USAGE] = {"was still running"},
        [KERNEL_OPEN] = {"read", "read"},
        [KERNEL_RENAME] = {"renamed", "rename"},
        [KERNEL_UNLINK] = {"removed", "remove"},
        [KERNEL_RMDIR] = {"removed the folder", "remove the folder"},
        [KERNEL_LINK] = {"linked", "link"},
        [KERNEL_SYMLINK] = {"linked", "link"},
        [KERNEL_TRUNCATE] = {"truncated", "truncate"},
        [KERNEL_CHMOD] = {"set a set-id bit on", "set a set-id bit on"},
        [KERNEL_READ] = {"read"},
        [KERNEL_WRITE] = {"wrote", "write"},
        [KERNEL_CONNECT] = {"connected to", "connect to"},
        [KERNEL_SEND] = {"sent data to", "send data to"},
        [KERNEL_HOLD] = {"was checked before it sent", "send data to"},
        [KERNEL_CLOSE] = {"hung up on"},
        [KERNEL_LISTEN] = {"listened on"},
        [KERNEL_ACCEPT] = {"was called by"},
        [KERNEL_STDIO] = {"took its input from"},
        [KERNEL_NAME] = {"named"},
        [KERNEL_RAW_SOCKET] = {"opened a raw socket", "open a raw socket"},
        [KERNEL_PTRACE] = {"attached to", "attach to"},
        [KERNEL_PROCESS_VM] = {"reached into the memory of", "reach into the memory of"},
        [KERNEL_PIDFD_GETFD] = {"took a descriptor from", "take a descriptor from"},
        [KERNEL_SIGNAL] = {"signalled", "signal"},
        [KERNEL_MOUNT] = {"mounted", "mount"},
        [KERNEL_SETNS] = {"entered another namespace", "enter another namespace"},
        [KERNEL_UNSHARE] = {"made a namespace", "make a namespace"},
        [KERNEL_CREDENTIALS] = {"became another user", "become another user"},
        [KERNEL_CGROUP] = {"moved to the cgroup"},
        [KERNEL_MODULE] = {"loaded kernel code", "load kernel code"},
        [KERNEL_BPF] = {"loaded or took hold of BPF", "load or take hold of BPF"},
        [KERNEL_IO_URING] = {"used io_uring", "use io_uring"},
        [KERNEL_COMMAND] = {"was judged", "run"},
        [KERNEL_BURST] = {"made a burst of system calls"},
    };
    if (event->kind == KERNEL_PROTECTED)
        return words_for_protected(context, event);

    KernelKind kind = event->kind == KERNEL_OPEN && event->writes ? KERNEL_WRITE : event->kind;
    bool tried = event->outcome != OUTCOME_DONE && verbs[kind][1];
    g_autofree char *object = object_of(context, event);
    return g_strconcat(tried ? "tried to " : "", verbs[kind][tried], *object ? " " : "", object,
                       event->outcome == OUTCOME_DENIED ? " and was refused" : "", NULL);
}

Json *evidence_plain(const Context *context, const Process *process, const Join *join,
                     const KernelEvent *event)
{
    g_autofree char *words = evidence_words(context, event);
    return evidence_new(process, join, event, "%s", words);
}

Json *evidence_of_action(const Action *action, const char *text)
{
    Json *evidence = json_object_new_object();
    json_put_time(evidence, "ts", action->opened);
    json_put_text(evidence, "kind", "action");
    json_put_text(evidence, "program", action->call->tool);
    json_put_text(evidence, "text", text);
    json_put_int(evidence, "count", 1);
    json_put_text(evidence, "action", action->id);
    return evidence;
}

bool evidence_outdates(Json *later, Json *known)
{
    return is_one_of(field_text(later, "kind"), "send hold") &&
           streq(field_text(known, "kind"), "connect") &&
           streq(field_text(later, "address"), field_text(known, "address")) &&
           field_int(later, "port") == field_int(known, "port");
}

bool evidence_merge(Json *known, Json *more)
{
    if (field(known, "seq") && field_int(known, "seq") == field_int(more, "seq"))
        return true;
    if (!streq(field_text(known, "text"), field_text(more, "text")) ||
        !streq(field_text(known, "program"), field_text(more, "program")))
        return false;
    json_put_int(known, "count", field_int(known, "count") + field_int(more, "count"));
    if (field(more, "bytes"))
        json_put_int(known, "bytes", field_int(known, "bytes") + field_int(more, "bytes"));
    return true;
}
