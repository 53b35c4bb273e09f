/* Memory files, such as CLAUDE.md: judges the lines that are added to them. */
#pragma once

#include "correlator/memory/memory.h"

bool memory_is_file(const Context *context, const char *path);

/*
 * Returns a proposal for each line of `text` that `known` lacks. `unseen` says that a program wrote
 * the lines, so the model may never have seen them.
 */
GPtrArray *memory_judge_lines(const Session *session, const Action *action, const char *path,
                              const char *text, const char *known, bool unseen);

/*
 * Judges what a call would add to memory files. Returns false if that is ordinary work. Otherwise
 * `worst` is the assessment of the worst line, and the action keeps the lines that are denied.
 */
bool memory_assess_call(Action *action, const LogEvent *event, Assessment *worst);

/* A line as it is compared: without its markup at the start, and with single spaces. */
char *memory_plain_line(const char *line);

/* The lines of `after` that `before` lacks by that comparison, each once. */
char *memory_added_lines(const char *before, const char *after);
