/*
 * A MonitorRequest is mostly padding, where mutations would be wasted. So an input is the bytes of
 * one with the zeros left out: SEEK and a 16-bit offset move on to that offset. An offset outside
 * the request stands for the byte SEEK itself.
 */
#include "tests/fuzz/monitor_requests.h"

#include "bpf/records.h"
#include "userspace/monitor/protocol.h"

#define SEEK 0xff
#define MOUNT "/sys/fs/cgroup"

static void decode(const guint8 *bytes, gsize size, MonitorRequest *request)
{
    memset(request, 0, sizeof *request);
    for (gsize from = 0, to = 0; from < size && to < sizeof *request;) {
        guint8 byte = bytes[from++];
        gsize offset = G_MAXSIZE;
        if (byte == SEEK && from + 2 <= size) {
            offset = bytes[from] << 8 | bytes[from + 1];
            from += 2;
        }
        if (offset < sizeof *request)
            to = offset;
        else
            ((guint8 *)request)[to++] = byte;
    }
}

static GByteArray *encode(const MonitorRequest *request)
{
    const guint8 *bytes = (const guint8 *)request;
    GByteArray *input = g_byte_array_new();
    for (gsize at = 0; at < sizeof *request; at++) {
        if (bytes[at] && at > 0 && !bytes[at - 1])
            g_byte_array_append(input, (guint8[]){SEEK, at >> 8, at & 0xff}, 3);
        if (bytes[at])
            g_byte_array_append(input, &bytes[at], 1);
    }
    return input;
}

/* The texts that each kind's server reads. */
typedef struct {
    char *cgroup, *path, *text;
} Texts;

static Texts texts_of(MonitorRequest *request)
{
    switch (request->kind) {
    case REQUEST_CGROUP_ID:
    case REQUEST_FIND_CGROUPS:
    case REQUEST_REMOVE_CGROUP:
        return (Texts){.cgroup = request->cgroup.path};
    case REQUEST_BEGIN_TREE:
        return (Texts){request->begin_tree.kind == TREE_OF_PROCESS ? NULL
                                                                   : request->begin_tree.cgroup};
    case REQUEST_LEARN_PATH:
        return (Texts){.text = request->learn_path.pattern};
    case REQUEST_LEARN_READERS:
    case REQUEST_PROJECT:
    case REQUEST_PROJECT_FOLDERS:
    case REQUEST_REAL_PATH:
    case REQUEST_CHECKOUT:
    case REQUEST_MEMORY_FILES:
        return (Texts){.path = request->workspace.path};
    case REQUEST_SECRET_FILES:
        return (Texts){.path = request->secret_files.workspace};
    case REQUEST_SECRET_FILE:
        return (Texts){.path = request->secret_file.path, request->secret_file.known_name};
    case REQUEST_MEMORY_FILE:
        return (Texts){.path = request->memory_file.path};
    case REQUEST_HARNESS_FILES:
        return (Texts){.path = request->harness_files.path, request->harness_files.pattern};
    case REQUEST_END_COMMAND:
        return (Texts){.text = request->end_command.reason};
    case REQUEST_NOTIFY:
        return (Texts){.text = request->notify.text};
    case REQUEST_ALERT:
        return (Texts){.text = request->alert.receiver};
    default:
        return (Texts){0};
    }
}

void monitor_requests_fuzz(const guint8 *bytes, gsize size)
{
    MonitorRequest request;
    decode(bytes, size, &request);
    if (!monitor_request_check(&request, sizeof request, MOUNT, NULL))
        return;

    const OwnerName *owner = monitor_request_owner(&request);
    Texts texts = texts_of(&request);
    g_assert(request.kind < REQUEST_KIND_COUNT);
    g_assert(!owner || owner->tree < TREES_MAX);
    g_assert(!texts.text || strlen(texts.text) < PATH_MAX);
    g_assert(!texts.path || (strlen(texts.path) < PATH_MAX && *texts.path == '/'));
    if (texts.cgroup) {
        g_autofree char *canonical = g_canonicalize_filename(texts.cgroup, "/");
        g_assert(g_str_has_prefix(canonical, MOUNT "/"));
    }
}

static void fill_in_example(MonitorRequest *request, RequestKind kind)
{
    memset(request, 0, sizeof *request);
    request->kind = kind;
    if (kind == REQUEST_BEGIN_TREE)
        request->begin_tree.kind = TREE_SHARED;

    Texts texts = texts_of(request);
    if (texts.cgroup)
        g_strlcpy(texts.cgroup, MOUNT "/a/..b/c", PATH_MAX);
    if (texts.path)
        g_strlcpy(texts.path, "/home/a/../b", PATH_MAX);
    if (texts.text)
        g_strlcpy(texts.text, "*.md", PATH_MAX);
}

/* A seed that the monitor refuses would leave the checks after that refusal unexplored. */
void monitor_requests_write_seeds(const char *folder)
{
    for (RequestKind kind = 0; kind < REQUEST_KIND_COUNT; kind++) {
        MonitorRequest request;
        fill_in_example(&request, kind);
        g_autoptr(GByteArray) seed = encode(&request);

        g_autoptr(GError) error = NULL;
        g_autofree char *path = g_strdup_printf("%s/request-%d", folder, kind);
        decode(seed->data, seed->len, &request);
        if (!monitor_request_check(&request, sizeof request, MOUNT, &error) ||
            !g_file_set_contents(path, seed->len ? (const char *)seed->data : "", seed->len,
                                 &error))
            g_error("the seed %s: %s", path, error->message);
    }
}
