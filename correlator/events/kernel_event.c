#include "correlator/events/kernel_event.h"

#include "correlator/base/json_text.h"

#include <netinet/in.h>

#define AS_NAME(NAME, name) #name,
const char *const kernel_kind_names[] = {EVENT_KINDS(AS_NAME) NULL};
const char *const file_change_names[] = {FILE_CHANGES(AS_NAME) NULL};
const char *const protection_names[] = {PROTECTIONS(AS_NAME) NULL};
static const char *const outcome_names[] = {"done", "denied", "attempted", NULL};
static const char *const access_names[] = {"none", "read", "write", "read_write", NULL};

/* The members that are left out of a line when they are NULL, false or 0. */
/* clang-format off */
#define TEXTS(X) \
    X("path", path) X("address", address) X("host", host) X("via", via) X("cwd", cwd) \
    X("credential", credential) X("change", change) X("protection", protection) \
    X("checkout", checkout) X("branch", branch) X("pushed", pushed) X("pushed_in", pushed_in)
#define FLAGS(X) \
    X("folded", folded) X("cut", cut) X("unverified", unverified) X("outside", outside) \
    X("peer_watched", peer_watched) X("ended", ended) X("by_reader", by_reader) \
    X("deleted", deleted) X("held", held) X("stopped", stopped) X("step", is_step) \
    X("of_key", of_key) X("input", is_input) X("emptied", emptied) X("lost_write", lost_write) \
    X("too_late", too_late)
#define NUMBERS(X) \
    X("port", port) X("bytes", bytes) X("received", received) X("signal", signal) \
    X("cpu_us", cpu) X("peak_bytes", peak) X("disk_bytes", stored) X("started", started) \
    X("socket", socket) X("inode", file.inode) X("device", file.device) \
    X("generation", file.generation) X("changed", changed) X("owner", owner) X("mode", mode) \
    X("alive", alive) X("lost_steps", lost_steps) X("seq", seq)
/* clang-format on */

guint file_id_hash(const void *id)
{
    const FileId *file = id;
    return (guint)(file->inode * 0x9e3779b1) ^ file->device ^ file->generation;
}

gboolean file_id_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(FileId)) == 0;
}

KernelEvent *kernel_event_copy(const KernelEvent *event)
{
    KernelEvent *copy = g_memdup2(event, sizeof *event);
#define COPY(name, member) copy->member = g_strdup(event->member);
    TEXTS(COPY)
    copy->other = g_strdup(event->other);
    copy->argv = g_strdupv(event->argv);
    return copy;
}

void kernel_event_free(KernelEvent *copy)
{
#define FREE(name, member) g_free((char *)copy->member);
    TEXTS(FREE)
    g_free((char *)copy->other);
    g_strfreev(copy->argv);
    g_free(copy);
}

static const char *other_name(KernelKind kind)
{
    if (kind == KERNEL_EXEC)
        return "script";
    return kind == KERNEL_NAME ? "resolver" : "to";
}

static const char *words_name(KernelKind kind)
{
    return kind == KERNEL_COMMAND ? "variables" : "argv";
}

static const char *protocol_name(guint32 protocol)
{
    if (protocol == IPPROTO_TCP)
        return "tcp";
    return protocol == IPPROTO_UDP ? "udp" : "other";
}

static guint32 protocol_named(const char *name)
{
    if (streq(name, "tcp"))
        return IPPROTO_TCP;
    if (streq(name, "udp"))
        return IPPROTO_UDP;
    return name ? IPPROTO_RAW : 0;
}

/* A member that a line of some kind has even when it is 0. */
typedef struct {
    const char *name;
    gsize offset;
} KeyNumber;

/* clang-format off */
#define MEMBER(member) {#member, offsetof(KernelEvent, member)}
static const KeyNumber key_numbers[KERNEL_KIND_COUNT] = {
    [KERNEL_FORK] = MEMBER(parent),
    [KERNEL_EXEC] = MEMBER(uid),
    [KERNEL_EXIT] = MEMBER(status),
    [KERNEL_OPEN] = MEMBER(target), /* the exception: left out when it is 0 */
    [KERNEL_CHMOD] = MEMBER(bits),
    [KERNEL_RAW_SOCKET] = MEMBER(family),
    [KERNEL_PTRACE] = MEMBER(target),
    [KERNEL_PROCESS_VM] = MEMBER(target),
    [KERNEL_PIDFD_GETFD] = MEMBER(target),
    [KERNEL_SIGNAL] = MEMBER(target),
    [KERNEL_MOUNT] = MEMBER(flags),
    [KERNEL_SETNS] = MEMBER(flags),
    [KERNEL_UNSHARE] = MEMBER(flags),
    [KERNEL_CREDENTIALS] = MEMBER(uid),
    [KERNEL_CGROUP] = MEMBER(mover),
    [KERNEL_BPF] = MEMBER(command),
    [KERNEL_IO_URING] = MEMBER(operation),
    [KERNEL_BURST] = MEMBER(calls),
};
/* clang-format on */

guint32 kernel_event_key_number(const KernelEvent *event)
{
    KeyNumber key = key_numbers[event->kind];
    return key.name ? G_STRUCT_MEMBER(guint32, event, key.offset) : 0;
}

bool kernel_event_reaches_into_process(const KernelEvent *event)
{
    return event->kind == KERNEL_PTRACE || event->kind == KERNEL_PROCESS_VM ||
           event->kind == KERNEL_PIDFD_GETFD;
}

G_ALWAYS_INLINE static inline void write_text(GString *out, const char *name, const char *text)
{
    if (text)
        json_write_text(out, name, text);
}

static void write_digits(GString *out, guint64 number)
{
    char digits[20];
    gsize at = sizeof digits;
    do
        digits[--at] = (char)('0' + number % 10);
    while (number /= 10);
    append_bytes(out, digits + at, sizeof digits - at);
}

G_ALWAYS_INLINE static inline void write_number(GString *out, const char *name, guint64 number)
{
    json_write_name(out, name);
    write_digits(out, number);
}

G_ALWAYS_INLINE static inline void write_flag(GString *out, const char *name, bool flag)
{
    if (!flag)
        return;
    json_write_name(out, name);
    g_string_append(out, "true");
}

void kernel_event_write(const KernelEvent *event, const char *action, const char *join,
                        bool ambiguous, GString *out)
{
#define WRITE_TEXT(name, member) write_text(out, name, event->member);
#define WRITE_FLAG(name, member) write_flag(out, name, event->member);
#define WRITE_NUMBER(name, member)                                                                 \
    if (event->member > 0)                                                                         \
        write_number(out, name, event->member);
    g_string_append(out, "{\"ts\":");
    write_digits(out, event->time);
    write_text(out, "kind", kernel_kind_names[event->kind]);
    write_number(out, "pid", event->pid);
    TEXTS(WRITE_TEXT)
    write_text(out, other_name(event->kind), event->other);
    if (event->argv)
        json_write_texts(out, words_name(event->kind), event->argv, g_strv_length(event->argv));
    if (event->kind == KERNEL_OPEN || event->kind == KERNEL_COMMAND)
        write_text(out, "access", access_names[event->reads | event->writes << 1]);
    if (key_numbers[event->kind].name && (event->kind != KERNEL_OPEN || event->target))
        write_number(out, key_numbers[event->kind].name, kernel_event_key_number(event));
    if (event->protocol)
        write_text(out, "protocol", protocol_name(event->protocol));
    if (event->count != 1)
        write_number(out, "count", event->count);
    write_text(out, "outcome", outcome_names[event->outcome]);
    write_text(out, "action", action);
    write_text(out, "join", join);
    write_flag(out, "ambiguous", ambiguous);
    FLAGS(WRITE_FLAG)
    NUMBERS(WRITE_NUMBER)
    g_string_append_c(out, '}');
    g_string_append_c(out, '\n');
}

KernelEvent *kernel_event_read(Json *line)
{
#define READ_TEXT(name, member) view.member = field_text(line, name);
#define READ_FLAG(name, member) view.member = field_flag(line, name);
#define READ_NUMBER(name, member) view.member = json_object_get_uint64(field(line, name));
    int kind = name_index(kernel_kind_names, field_text(line, "kind"));
    if (kind < 0)
        return NULL;
    int access = MAX(name_index(access_names, field_text(line, "access")), 0);
    KernelEvent view = {
        .time = field_int(line, "ts"),
        .pid = field_int(line, "pid"),
        .kind = kind,
        .outcome = MAX(name_index(outcome_names, field_text(line, "outcome")), 0),
        .reads = access & 1,
        .writes = access & 2,
        .other = field_text(line, other_name(kind)),
        .count = field(line, "count") ? field_int(line, "count") : 1,
        .protocol = protocol_named(field_text(line, "protocol")),
    };
    KeyNumber key = key_numbers[kind];
    if (key.name)
        G_STRUCT_MEMBER(guint32, &view, key.offset) = field_int(line, key.name);
    TEXTS(READ_TEXT)
    FLAGS(READ_FLAG)
    NUMBERS(READ_NUMBER)
    KernelEvent *event = kernel_event_copy(&view);
    if (kind == KERNEL_EXEC || kind == KERNEL_COMMAND) {
        GPtrArray *argv = g_ptr_array_new();
        json_texts(field(line, words_name(kind)), argv);
        g_ptr_array_add(argv, NULL);
        event->argv = (char **)g_ptr_array_free(argv, FALSE);
    }
    return event;
}

char *kernel_event_peer(const KernelEvent *event)
{
    g_autofree char *place = g_strdup_printf(strchr(event->address, ':') ? "[%s]:%u" : "%s:%u",
                                             event->address, event->port);
    if (!event->host || streq(event->host, event->address))
        return g_steal_pointer(&place);

    const char *role = "";
    if (streq(event->via, "proxy"))
        role = "through the proxy ";
    else if (streq(event->via, "query"))
        role = "asked of the resolver ";
    return g_strdup_printf("%s (%s%s)", event->host, role, place);
}

FileId file_id_read(Json *file)
{
    return (FileId){json_object_get_uint64(field(file, "inode")), field_int(file, "device"),
                    field_int(file, "generation")};
}

void file_id_write(FileId id, Json *file)
{
    json_put(file, "inode", json_object_new_uint64(id.inode));
    json_put_int(file, "device", id.device);
    json_put_int(file, "generation", id.generation);
}

void file_id_archive(Archive *archive, FileId *id)
{
    ARCHIVE(archive, id->inode);
    ARCHIVE(archive, id->device);
    ARCHIVE(archive, id->generation);
}

void file_id_archive_key(Archive *archive, void **key)
{
    if (archive->loading)
        *key = g_new0(FileId, 1);
    file_id_archive(archive, *key);
}
