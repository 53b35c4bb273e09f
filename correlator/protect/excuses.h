/*
 * Why a command may run although the gate would stop it if it were typed. A script is judged like
 * the agent, but the user has already answered for some of it, and some of it is a script's
 * routine.
 */
#pragma once

#include "correlator/process/observation.h"

/* These say where git keeps its global settings and its files. They are no part of a command's
 * place. */
#define VARIABLES_OF_SETTINGS "HOME GIT_CONFIG_GLOBAL GIT_WORK_TREE"

/* Whether the gate has allowed this very act in the process's call, at the same place. */
bool excuse_was_allowed(const Observation *seen, const Operation *operation);

/* Whether a script may do it unasked. `command` is the gate's view of the process's command. */
bool excuse_is_routine(const Observation *seen, const Action *command,
                       const Assessment *assessment);

/* Whether git works in a repository that a test or a build has made. */
bool excuse_is_in_throwaway_repository(const Observation *seen, const ParsedCall *call);
