/* A run's part in holding commands: it passes on the verdicts. hold_answers.c turns it on. */
#pragma once

#include "userspace/watch/run.h"

extern const RunPart command_answers_part;

/* The variables of an environment that say where a command acts. The others are never stored. */
char **command_answers_choose_variables(Run *run, char **environment);

/*
 * What repository_describe() says of the place where git would discard work, force a push or start
 * a repository. Its arguments show neither the branch nor that its folder only lies in a
 * repository. NULL for any other command.
 */
Json *command_answers_find_checkout(Run *run, const KernelEvent *command);

/* Carries out the verdict on the KERNEL_COMMAND or KERNEL_HOLD that the correlator has just taken.
 */
void command_answers_pass_on(Run *run, const KernelEvent *event);
