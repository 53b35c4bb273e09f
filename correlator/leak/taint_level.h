/*
 * The rules for how strongly a process or a file is tainted with a project's secret.
 *
 * Any program of a project may load its .env, and every child of a shell that has sourced it
 * inherits its values. If all that they write and start counted as the secret, nothing could be
 * sent. So only tools that pass data on, such as cat or base64, spread the full taint. A secret
 * that is not the project's own is TAINT_CONTENT wherever it goes.
 */
#pragma once

#include "correlator/process/observation.h"

/* Whether the process reads the file to pass it on, and not for a purpose of its own. */
bool taint_level_reads_as_data(const Observation *seen, const char *path);

/* When the process opens the secret's own file. */
TaintLevel taint_level_when_opened(const Observation *seen, const Secret *secret);

/* When it reads a tainted pipe, or a tainted file at `path`. */
TaintLevel taint_level_when_read(const Observation *seen, const TaintStep *step, const char *path);

/*
 * The level that a pipe or a file gets when the process writes to it. `is_kept` says that it is a
 * file outside the scratch folders.
 */
TaintLevel taint_level_when_written(const Process *process, const TaintStep *step, bool is_kept);

/* The level that is left of a step once its process has executed a new program. */
TaintLevel taint_level_after_exec(const Process *process, const TaintStep *step,
                                  const Policy *policy);

/* When a value of the secret stands in its argv, at `at` in the word with that index. */
TaintLevel taint_level_when_given(const Process *process, guint index, const char *at);

/* Whether the process has only loaded a project's secret. Then standing.h says where it may send.
 */
bool taint_level_is_loaded(const Process *process, const TaintStep *step);

/* Whether the step holds its process to the few places where the secret belongs. */
bool taint_level_restricts(const Process *process, const TaintStep *step);

/* Whether any step of the process does. */
bool process_is_restricted(const Process *process);
