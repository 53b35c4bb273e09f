/* Files that a harness shows its model with no hook: skills, commands, attachments, transcripts. */
#pragma once

#include "userspace/probe/text_probe.h"

typedef struct {
    const char *path;
    const char *pattern; /* for the files in the folder at `path`; NULL for the file there */
    guint64 tail;        /* how many bytes to read from a file's end; 0 to read from its start */
} FileQuery;

/* Reads the files that the query names, except for secrets. */
FileList *harness_files_read(const TextProbe *probe, FileQuery query);
