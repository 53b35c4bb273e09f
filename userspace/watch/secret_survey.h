/* Has the monitor look at a run's secrets, and tells the kernel, the redactor and the correlator.
 */
#pragma once

#include "userspace/watch/run.h"

/* For those in their usual places in a home folder and a workspace, and for the environment. */
void secret_survey_take(Run *run, const char *home, const char *cwd, pid_t with_environment);

/* Before an open is recorded: for a secret that has not been looked at as it is now. */
void secret_survey_follow(Run *run, const KernelEvent *open);

/* For the environment alone. A harness may have other variables than what started it. */
void secret_survey_take_environment(Run *run, pid_t pid);
