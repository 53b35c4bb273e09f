#include "userspace/harness/line_file.h"

#include <errno.h>
#include <unistd.h>

#include "userspace/harness/lines.h"
#include "userspace/probe/file_broker.h"

#define CHUNK_BYTES 65536
#define SKIPPED_BYTES_MAX ((guint64)1 << 30)

bool line_file_open(LineFile *self, const char *path, GError **error)
{
    bool is_stdin = streq(path, "-");
    int fd = is_stdin ? dup(STDIN_FILENO) : file_broker_open(path, error);
    if (fd < 0)
        return is_stdin && fail(error, "can't read %s: %s", path, g_strerror(errno));
    *self = (LineFile){fd, g_string_new(NULL)};
    return true;
}

void line_file_clear(LineFile *self)
{
    if (!self->buffer)
        return;
    close(self->fd);
    g_string_free(g_steal_pointer(&self->buffer), TRUE);
}

static void fill(LineFile *self)
{
    GString *buffer = g_string_erase(self->buffer, 0, (gssize)self->taken);
    gsize used = buffer->len;
    self->taken = 0;
    g_string_set_size(buffer, used + CHUNK_BYTES);
    ssize_t got = TEMP_FAILURE_RETRY(read(self->fd, buffer->str + used, CHUNK_BYTES));
    self->failure = got < 0 ? errno : 0;
    self->bytes += MAX(got, 0);
    self->at_end = got <= 0;
    g_string_set_size(buffer, used + MAX(got, 0));
}

bool line_file_next(LineFile *self, FileLine *line)
{
    self->number++;
    for (gsize searched = 0;; fill(self)) {
        const char *text = self->buffer->str + self->taken;
        gsize have = self->buffer->len - self->taken;
        const char *end = memchr(text + searched, '\n', have - searched);
        gsize length = end ? (gsize)(end - text) : have;
        searched = have;
        if (!end && !self->at_end && length <= PAYLOAD_BYTES_MAX)
            continue;

        *line = (FileLine){length <= PAYLOAD_BYTES_MAX ? text : NULL, length, end != NULL};
        self->taken += length + (line->text && end);
        return have > 0;
    }
}

bool line_file_skip_rest(LineFile *self)
{
    guint number = self->number;
    guint64 limit = self->bytes + SKIPPED_BYTES_MAX;
    FileLine rest = {0};
    while (!rest.text && self->bytes < limit && line_file_next(self, &rest))
        continue;
    self->number = number;

    bool gave_up = !rest.text;
    self->at_end |= gave_up;
    self->taken = gave_up ? self->buffer->len : self->taken;
    return !gave_up;
}

bool file_line_is_blank(FileLine line)
{
    gsize mark = g_str_has_prefix(line.text, "\uFEFF") ? strlen("\uFEFF") : 0;
    return mark + strspn(line.text + mark, " \t\r") >= line.length;
}
