/*
 * Tells whether a script that sets something up to run later does what its user wanted, as a hook
 * manager, a dotfiles script or an installer does. The gate judges only what a call says, so this
 * is for what the script does beyond that.
 */
#pragma once

#include "correlator/process/observation.h"

/* Whether the write to `path`, a file that runs later, was wanted. */
bool setup_wants_write(const Observation *seen, const char *path);

/* Whether the process is part of an installation of git hooks that was wanted. */
bool setup_wants_git_hooks(const Observation *seen);

/* Whether the process is part of an installer that the user told the agent to run. */
bool setup_runs_wanted_installer(const Observation *seen);

/* Whether the process is a `git config` that a hook manager runs, as `git lfs install` does. */
bool setup_is_hook_managers_setting(const Observation *seen);
