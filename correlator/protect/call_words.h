/* What a call's own words say of the files that it may change. */
#pragma once

#include "correlator/session/action.h"

#define INSTALL_SUBCOMMANDS "install i ci add link"

/* The path up to its first name that stands for many, or is computed. NULL if nothing is left. */
char *path_known_part(const char *path);

/*
 * The paths in the call's arguments, its options' values, its inline code and the scripts that the
 * agent wrote for it, resolved. It has none if all its commands only read.
 */
GPtrArray *call_list_paths(const Action *action);

bool command_only_reads(const Policy *policy, const SimpleCommand *command);

/* Whether it is `npm install` or the like. */
bool command_installs_packages(const Action *action, const SimpleCommand *command);

/* Whether it is `npm pack` or the like, which runs the project's `prepare` script too. */
bool command_packs_project(const Action *action, const SimpleCommand *command);
