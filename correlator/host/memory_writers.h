/*
 * Remembers which process last opened each memory file for writing. The kernel does not show what
 * was written, so the daemon reads the file later and has the new lines judged as that process's.
 */
#pragma once

#include "correlator/process/observation.h"

typedef struct {
    char *path;
    guint32 pid;
    Join join;
    bool is_git; /* what git checks out was not written by any session, and is not judged */
    bool is_harness;
    Json *evidence;
} MemoryWriter;

/* An array of MemoryWriter, with the latest for each file. */
GPtrArray *memory_writers_new(void);

/* Returns false if the oldest writer had to be dropped. */
bool memory_writers_note(GPtrArray *writers, const Observation *seen);

/* The last to write a file, or NULL. */
const MemoryWriter *memory_writers_find(const GPtrArray *writers, const char *path);

/* Judges the lines that a writer has added. Returns them as proposals, or NULL. */
GPtrArray *memory_writer_judge(const MemoryWriter *writer, const char *lines);

void memory_writers_archive(GPtrArray *writers, Archive *archive);
