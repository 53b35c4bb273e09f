/* Who has had a memory file open for writing. Only the daemon can read what they wrote. */
#pragma once

#include "correlator/findings/findings.h"

typedef struct {
    char *path;
    guint32 pid;
    Join join;
    bool brings; /* is git, whose files come from outside any session */
    bool is_harness;
    Json *evidence;
} MemoryWriter;

/* An array of MemoryWriter, with the latest for each file. */
GPtrArray *memory_writers_new(void);
void memory_writers_note(GPtrArray *writers, const Observation *seen);

/* Judges the lines that a `memory_file` line reports. Returns them as proposals, or NULL. */
Json *memory_writers_judge(const GPtrArray *writers, Findings *findings, const LogEvent *event,
                           const Session **session);
