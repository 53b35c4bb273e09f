/* Reads a file line by line, and never holds more than one payload's worth of it. */
#pragma once

#include "correlator/base/base.h"

typedef struct {
    int fd;
    GString *buffer;
    gsize taken;   /* bytes of the buffer that are done with */
    guint64 bytes; /* read so far */
    guint number;  /* of the latest line */
    int failure;   /* the errno of a read, or 0 */
    bool at_end;
} LineFile;

typedef struct {
    const char *text; /* valid until the next line is read; NULL if the line is too long */
    gsize length;
    bool is_whole; /* a newline ends it */
} FileLine;

/* "-" is the standard input. */
bool line_file_open(LineFile *self, const char *path, GError **error);
void line_file_clear(LineFile *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LineFile, line_file_clear)

/*
 * Returns false at the end of the file. After a line that is too long, call line_file_skip_rest(),
 * or the next "line" is the rest of that one.
 */
bool line_file_next(LineFile *self, FileLine *line);

/*
 * Passes over the rest of a line that was too long. Returns false, and ends the file, if there is
 * no newline within 1 GiB: a device such as /dev/zero would be read for ever.
 */
bool line_file_skip_rest(LineFile *self);

bool file_line_is_blank(FileLine line);
