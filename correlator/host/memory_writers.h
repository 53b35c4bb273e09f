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
} Scribe;

/* An array of Scribe, with the latest for each file. */
GPtrArray *scribes_new(void);
void scribes_note(GPtrArray *scribes, const Observation *seen);

/* Judges the lines that a `memory_file` line reports. Returns them as proposals, or NULL. */
Json *scribes_judge(const GPtrArray *scribes, Findings *findings, const LogEvent *event,
                    const Session **session);
