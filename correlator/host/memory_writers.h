/* Who has had a memory file open for writing. Only the daemon can read what they wrote. */
#pragma once

#include "correlator/process/observation.h"

typedef struct {
    char *path;
    guint32 pid;
    Join join;
    bool is_git; /* is git, whose files come from outside any session */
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
