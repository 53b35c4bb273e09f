#include "userspace/probe/file_broker.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "correlator/base/log.h"
#include "userspace/hook/dial.h"

#define MESSAGE_BYTES_MAX ((guint64)1 << 30)

typedef struct {
    FileGrant grant;
    int copy;        /* a memfd for file_broker_readable_name() */
    char *copy_name; /* NULL until there is one */
} ListedFile;

/* Each message is this header and then `length` bytes: a file's content, a path or an error. */
typedef struct {
    guint32 file, use; /* of a request: the index in the list, and one FileUse */
    guint32 failed;    /* of a reply */
    guint32 code;      /* of a reply that has failed: a GFileError */
    guint64 length;
} Header;

static GPtrArray *listed_files;
static int broker_socket = -1;
static pid_t broker_pid;

void file_broker_allow(FileGrant grant)
{
    if (!grant.path)
        return;
    grant.path = g_strdup(grant.path);
    listed_files = listed_files ?: g_ptr_array_new();
    g_ptr_array_add(listed_files, g_memdup2(&(ListedFile){grant}, sizeof(ListedFile)));
}

static bool fail_on_file(const char *verb, const char *path, int cause, GError **error)
{
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause), "can't %s %s: %s", verb, path,
                g_strerror(cause));
    return false;
}

static bool read_file(const char *path, GString *content, GError **error)
{
    g_autofree char *bytes = NULL;
    gsize length;
    if (!g_file_get_contents(path, &bytes, &length, error))
        return false;
    append_bytes(content, bytes, length);
    return true;
}

/* fsync() fails with EINVAL on a pipe or a terminal, where there is nothing to sync. */
static bool append_to_file(const FileGrant *grant, const char *text, GError **error)
{
    int fd = open(grant->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, grant->mode);
    bool written = fd >= 0 && put_all(fd, text, strlen(text), false) &&
                   (!*text || fsync(fd) == 0 || errno == EINVAL);
    int cause = errno;
    if (fd >= 0)
        close(fd);
    return written || fail_on_file("write", grant->path, cause, error);
}

static bool replace_file(const FileGrant *grant, const char *text, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(grant->path);
    if (grant->makes_folder)
        g_mkdir_with_parents(folder, 0700);
    if (!g_file_set_contents_full(grant->path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT,
                                  (int)grant->mode, error))
        return false;

    if (grant->has_owner && lchown(grant->path, grant->uid, grant->gid) < 0)
        log_message("%s stays root's: %s", grant->path, g_strerror(errno));
    return true;
}

static bool look_below(const char *folder, const char *relative, GError **error)
{
    g_autofree char *path = g_strconcat(folder, "/", relative, NULL);
    if (strstr(path + strlen(folder), "/../") || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return fail_on_file("find", path, ENOENT, error);
    return true;
}

static bool perform(const Header *request, const char *text, GString *result, GError **error)
{
    const ListedFile *file =
        request->file < listed_files->len ? listed_files->pdata[request->file] : NULL;
    switch (file ? file->grant.uses & request->use : 0) {
    case FILE_READ:
        return read_file(file->grant.path, result, error);
    case FILE_APPEND:
        return append_to_file(&file->grant, text, error);
    case FILE_REPLACE:
        return replace_file(&file->grant, text, error);
    case FILE_LOOK_BELOW:
        return look_below(file->grant.path, text, error);
    default:
        return fail_on_file("use", "that file", EPERM, error);
    }
}

static bool send_message(int socket, Header header, const char *bytes)
{
    return put_all(socket, (const char *)&header, sizeof header, true) &&
           put_all(socket, bytes, header.length, true);
}

static bool receive_exactly(int socket, char *bytes, gsize length)
{
    while (length > 0) {
        ssize_t got = TEMP_FAILURE_RETRY(read(socket, bytes, length));
        if (got <= 0)
            return false;
        bytes += got;
        length -= got;
    }
    return true;
}

static bool receive_message(int socket, Header *header, GString *bytes)
{
    if (!receive_exactly(socket, (char *)header, sizeof *header) ||
        header->length > MESSAGE_BYTES_MAX)
        return false;
    g_string_set_size(bytes, header->length);
    return receive_exactly(socket, bytes->str, bytes->len);
}

/* Returns false once the command has gone. */
static bool serve_request(int socket)
{
    Header request;
    g_autoptr(GString) text = g_string_new(NULL);
    if (!receive_message(socket, &request, text))
        return false;

    g_autoptr(GString) result = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    Header reply = {.failed = !perform(&request, text->str, result, &error)};
    if (error) {
        reply.code = error->code;
        g_string_assign(result, error->message);
    }
    reply.length = result->len;
    return send_message(socket, reply, result->str);
}

static _Noreturn void become_broker(int socket, bool (*confine)(GError **error))
{
    GError *error = NULL;
    prctl(PR_SET_NAME, "sidelight-files");
    if (!confine(&error)) {
        log_message("%s", error->message);
        _exit(1);
    }
    while (serve_request(socket))
        continue;
    _exit(0);
}

bool file_broker_start(bool (*confine)(GError **error), GError **error)
{
    if (!listed_files)
        return true;

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 || (broker_pid = fork()) < 0)
        return fail(error, "can't start the process that writes files: %s", g_strerror(errno));
    if (broker_pid == 0) {
        close(ends[0]);
        become_broker(ends[1], confine);
    }
    close(ends[1]);
    broker_socket = ends[0];
    return true;
}

void file_broker_stop(void)
{
    if (broker_socket < 0)
        return;
    close(broker_socket);
    broker_socket = -1;
    waitpid(broker_pid, NULL, 0);
}

/* The index of the entry that allows that use of the file, or -1. */
static int find_listed(const char *path, FileUse use)
{
    for (guint i = 0; listed_files && i < listed_files->len; i++) {
        const ListedFile *file = listed_files->pdata[i];
        if (streq(file->grant.path, path) && (file->grant.uses & use))
            return (int)i;
    }
    return -1;
}

/* Returns the result of the request, or NULL. */
static GString *request_use(const char *path, FileUse use, const char *text, GError **error)
{
    int index = find_listed(path, use);
    if (index < 0) {
        fail_on_file("use", path, EPERM, error);
        return NULL;
    }

    Header request = {index, use, .length = strlen(text)};
    g_autoptr(GString) result = g_string_new(NULL);
    if (broker_socket < 0)
        return perform(&request, text, result, error) ? g_steal_pointer(&result) : NULL;

    Header reply;
    if (!send_message(broker_socket, request, text) ||
        !receive_message(broker_socket, &reply, result)) {
        fail_on_file("use", path, EPIPE, error);
        return NULL;
    }
    if (!reply.failed)
        return g_steal_pointer(&result);
    g_set_error_literal(error, G_FILE_ERROR, (int)reply.code, result->str);
    return NULL;
}

GString *file_broker_read(const char *path, GError **error)
{
    return request_use(path, FILE_READ, "", error);
}

bool file_broker_append(const char *path, const char *text, GError **error)
{
    g_autoptr(GString) result = request_use(path, FILE_APPEND, text, error);
    return result != NULL;
}

bool file_broker_replace(const char *path, const char *text, GError **error)
{
    g_autoptr(GString) result = request_use(path, FILE_REPLACE, text, error);
    return result != NULL;
}

bool file_broker_has_file(const char *folder, const char *relative)
{
    g_autoptr(GString) result = request_use(folder, FILE_LOOK_BELOW, relative, NULL);
    return result != NULL;
}

/* After a failure the library gets the real name, so that its own error names the right file. */
const char *file_broker_readable_name(const char *path)
{
    g_autoptr(GString) content = broker_socket >= 0 && path ? file_broker_read(path, NULL) : NULL;
    if (!content)
        return path;

    ListedFile *file = listed_files->pdata[find_listed(path, FILE_READ)];
    if (!file->copy_name && (file->copy = memfd_create("copy", MFD_CLOEXEC)) >= 0)
        file->copy_name = g_strdup_printf("/proc/self/fd/%d", file->copy);
    if (!file->copy_name || ftruncate(file->copy, 0) < 0)
        return path;
    bool copied = pwrite(file->copy, content->str, content->len, 0) == (ssize_t)content->len;
    return copied ? file->copy_name : path;
}

bool file_broker_finds_missing(const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) content = broker_socket >= 0 && path ? file_broker_read(path, &error) : NULL;
    return !content && g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT);
}
