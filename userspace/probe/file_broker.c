#include "userspace/probe/file_broker.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "correlator/base/log.h"
#include "userspace/hook/dial.h"
#include "userspace/probe/descriptor_passing.h"

#define MESSAGE_BYTES_MAX ((guint64)1 << 30)

typedef struct {
    FileGrant grant;
    guint index;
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

/* What comes of a request. */
typedef struct {
    GString *bytes;
    int fd; /* -1 unless a file was opened */
} Result;

/* The text of a FILE_OPEN request that only asks for the file's type. */
#define ONLY_IF_REGULAR "regular?"

static GPtrArray *listed_files;
static GHashTable
    *listed_inputs; /* path → ListedFile, for FILE_OPEN, of which there may be thousands */
static int broker_socket = -1;
static pid_t broker_pid;

void file_broker_allow(FileGrant grant)
{
    if (!grant.path)
        return;
    grant.path = g_strdup(grant.path);
    listed_files = listed_files ?: g_ptr_array_new();
    listed_inputs = listed_inputs ?: g_hash_table_new(g_str_hash, g_str_equal);

    ListedFile *file = g_memdup2(&(ListedFile){grant, listed_files->len}, sizeof *file);
    g_ptr_array_add(listed_files, file);
    if (grant.uses & FILE_OPEN)
        g_hash_table_insert(listed_inputs, (char *)grant.path, file);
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
static bool write_to_file(const FileGrant *grant, int flags, const char *text, GError **error)
{
    int fd = open(grant->path, O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC | flags, grant->mode);
    bool written = fd >= 0 && put_all(fd, text, strlen(text), false) &&
                   (!*text || fsync(fd) == 0 || errno == EINVAL);
    int cause = errno;
    if (fd >= 0)
        close(fd);
    return written || fail_on_file("write", grant->path, cause, error);
}

/* Whether only root and this process's user can make an entry in the folder. */
static bool is_trusted_folder(const char *folder)
{
    struct stat status;
    if (stat(folder, &status) < 0 || (status.st_mode & (S_IWGRP | S_IWOTH)))
        return false;
    return status.st_uid == 0 || status.st_uid == geteuid();
}

static bool replace_file(const FileGrant *grant, const char *text, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(grant->path);
    struct stat status;
    mode_t type = lstat(grant->path, &status) == 0 ? status.st_mode & S_IFMT : 0;
    if (type == S_IFCHR || type == S_IFIFO)
        return write_to_file(grant, O_NOFOLLOW, text, error);

    /*
     * A link such as /dev/stdout is followed. One that another user could have made is replaced, or
     * an agent could have root write to a file of its choice.
     */
    if (type == S_IFLNK && is_trusted_folder(folder))
        return write_to_file(grant, O_TRUNC, text, error);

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

static bool find_match(const char *pattern, GError **error)
{
    glob_t found = {0};
    int status = glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found);
    globfree(&found);
    return status == 0 || fail_on_file("find", pattern, ENOENT, error);
}

static bool open_input(const char *path, const char *text, Result *result, GError **error)
{
    if (streq(text, ONLY_IF_REGULAR))
        return g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
               fail_on_file("find", path, ENOENT, error);

    result->fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    return result->fd >= 0 || fail_on_file("read", path, errno, error);
}

static bool socket_matches(const char *listed, const char *socket)
{
    return streq(listed, socket) || fnmatch(listed, socket, FNM_PATHNAME | FNM_PERIOD) == 0;
}

static bool connect_to(const char *listed, const char *socket, Result *result, GError **error)
{
    if (!socket_matches(listed, socket))
        return fail_on_file("use", socket, EPERM, error);
    result->fd = dial(socket, HOOK_PATIENCE_SECONDS);
    return result->fd >= 0 || fail_on_file("reach", socket, errno, error);
}

static bool perform(const Header *request, const char *text, Result *result, GError **error)
{
    const ListedFile *file = listed_files && request->file < listed_files->len
                                 ? listed_files->pdata[request->file]
                                 : NULL;
    switch (file ? file->grant.uses & request->use : 0) {
    case FILE_READ:
        return read_file(file->grant.path, result->bytes, error);
    case FILE_CONNECT:
        return connect_to(file->grant.path, text, result, error);
    case FILE_OPEN:
        return open_input(file->grant.path, text, result, error);
    case FILE_APPEND:
        return write_to_file(&file->grant, O_APPEND, text, error);
    case FILE_REPLACE:
        return replace_file(&file->grant, text, error);
    case FILE_MATCH:
        return find_match(file->grant.path, error);
    case FILE_LOOK_BELOW:
        return look_below(file->grant.path, text, error);
    default:
        return fail_on_file("use", "that file", EPERM, error);
    }
}

static bool send_message(int socket, Header header, const char *bytes, int fd)
{
    return send_with_descriptor(socket, &header, sizeof header, fd) &&
           put_all(socket, bytes, header.length, true);
}

static bool receive_message(int socket, Header *header, GString *bytes, int *fd)
{
    ssize_t size = receive_with_descriptor(socket, header, sizeof *header, MSG_WAITALL, fd);
    if (size != sizeof *header || header->length > MESSAGE_BYTES_MAX)
        return false;
    g_string_set_size(bytes, header->length);
    return receive_all(socket, bytes->str, bytes->len);
}

/* Returns false once the command has gone. */
static bool serve_request(int socket)
{
    Header request;
    g_autoptr(GString) text = g_string_new(NULL);
    int unwanted;
    if (!receive_message(socket, &request, text, &unwanted) || unwanted >= 0)
        return false;

    g_autoptr(GString) bytes = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    Result result = {bytes, -1};
    Header reply = {.failed = !perform(&request, text->str, &result, &error)};
    if (error) {
        reply.code = error->code;
        g_string_assign(bytes, error->message);
    }
    reply.length = bytes->len;
    bool sent = send_message(socket, reply, bytes->str, result.fd);
    if (result.fd >= 0)
        close(result.fd);
    return sent;
}

static _Noreturn void become_broker(int socket, const BrokerSetup *setup)
{
    GError *error = NULL;
    prctl(PR_SET_NAME, "sidelight-files");
    if (!setup->confine(&error)) {
        log_message("%s", error->message);
        _exit(1);
    }
    while (serve_request(socket))
        continue;
    if (setup->tidy)
        setup->tidy(setup->data);
    _exit(0);
}

bool file_broker_start(const BrokerSetup *setup, GError **error)
{
    if (!listed_files && !setup->tidy)
        return true;

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 || (broker_pid = fork()) < 0)
        return fail(error, "can't start the process that writes files: %s", g_strerror(errno));
    if (broker_pid == 0) {
        close(ends[0]);
        become_broker(ends[1], setup);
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

static bool request_by_index(guint index, FileUse use, const char *text, Result *result,
                             GError **error)
{
    Header request = {index, use, .length = strlen(text)};
    if (broker_socket < 0)
        return perform(&request, text, result, error);

    Header reply;
    if (!send_message(broker_socket, request, text, -1) ||
        !receive_message(broker_socket, &reply, result->bytes, &result->fd)) {
        const ListedFile *file = listed_files->pdata[index];
        return fail_on_file("use", file->grant.path, EPIPE, error);
    }
    if (reply.failed)
        g_set_error_literal(error, G_FILE_ERROR, (int)reply.code, result->bytes->str);
    return !reply.failed;
}

/* Returns the bytes of the result, or NULL. */
static GString *request_use(const char *path, FileUse use, const char *text, GError **error)
{
    int index = find_listed(path, use);
    if (index < 0) {
        fail_on_file("use", path, EPERM, error);
        return NULL;
    }

    g_autoptr(GString) bytes = g_string_new(NULL);
    return request_by_index(index, use, text, &(Result){bytes, -1}, error) ? g_steal_pointer(&bytes)
                                                                           : NULL;
}

static bool request_input(const char *path, const char *text, int *fd, GError **error)
{
    const ListedFile *file = listed_inputs ? g_hash_table_lookup(listed_inputs, path) : NULL;
    g_autoptr(GString) bytes = g_string_new(NULL);
    Result result = {bytes, -1};
    bool done = file ? request_by_index(file->index, FILE_OPEN, text, &result, error)
                     : open_input(path, text, &result, error);
    *fd = result.fd;
    return done;
}

int file_broker_open(const char *path, GError **error)
{
    int fd;
    /* The kernel drops a passed descriptor if the receiver has too many open. */
    if (request_input(path, "", &fd, error) && fd < 0)
        fail_on_file("read", path, EMFILE, error);
    return fd;
}

int file_broker_dial(const char *socket, int seconds)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    Result result = {bytes, -1};
    for (guint i = 0; listed_files && i < listed_files->len; i++) {
        const FileGrant *grant = &((const ListedFile *)listed_files->pdata[i])->grant;
        if ((grant->uses & FILE_CONNECT) && socket_matches(grant->path, socket)) {
            request_by_index(i, FILE_CONNECT, socket, &result, NULL);
            break;
        }
    }
    if (result.fd < 0)
        errno = ECONNREFUSED;
    else
        limit_waits(result.fd, seconds);
    return result.fd;
}

bool file_broker_is_regular(const char *path)
{
    int none;
    return request_input(path, ONLY_IF_REGULAR, &none, NULL);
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

bool file_broker_has_match(const char *pattern)
{
    g_autoptr(GString) result = request_use(pattern, FILE_MATCH, "", NULL);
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
