/*
 * The form in which a process or a file has a project's secret.
 *
 * Every program of a project may load its .env, and every child of a shell that has sourced it has
 * its values. Were all that they write and start to count as the secret, nothing could be sent. So
 * only tools that pass data on do. Any other secret is FORM_CONTENT wherever it goes.
 */
#pragma once

#include "correlator/process/process.h"

/* When the process opens the secret's own file. */
TaintLevel taint_level_when_opened(const Policy *policy, const Process *process,
                                   const Secret *secret, const char *path);

/* When it reads a pipe, or a file with `path`, that has the secret in some form. */
TaintLevel taint_level_when_read(const Process *process, const TaintStep *step, const char *path);

/* What goes into a pipe, or into a file. `is_kept` says that this is no scratch file. */
TaintLevel taint_level_when_written(const Process *process, const TaintStep *step, bool is_kept);

/* What a new program has of a secret that its process had before. */
TaintLevel taint_level_after_exec(const Process *process, const TaintStep *step,
                                  const Policy *policy);

/* When a value of the secret stands in its argv, at `at` in the word with that index. */
TaintLevel taint_level_when_given(const Process *process, guint index, const char *at);

/* Whether the step keeps its process from sending to some places. */
bool taint_level_restricts(const Process *process, const TaintStep *step);

/* Whether any step of the process does. */
bool process_is_restricted(const Process *process);
