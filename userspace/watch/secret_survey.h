/*
 * Has the monitor look at a run's secrets, and tells the kernel, the redactor and the correlator.
 */
#pragma once

#include "userspace/watch/run.h"

extern const RunPart secret_survey_part;

/*
 * The secrets in their usual places are surveyed when the run gets its owner. This does the same
 * for a harness whose HOME, `home`, is another.
 */
void secret_survey_take_home(Run *run, const char *home, pid_t harness);

/* Call before an open is recorded. It surveys a secret that is new or has changed. Returns its path
 * if it was not known till now. */
char *secret_survey_follow(Run *run, const KernelEvent *open);

/* Learns the values that have been put into the usual places since, by the user or by a call. */
void secret_survey_refresh(Run *run);

/* Looks at the secret with that path, unless it is known. */
void secret_survey_take_file(Run *run, const char *path);

/* Surveys a harness's environment, which may have other variables than that of what started it. */
void secret_survey_take_environment(Run *run, pid_t pid);

/* Finds out, once, which values of a known secret the project's remotes have already. */
void secret_survey_compare(Run *run, const char *path);
