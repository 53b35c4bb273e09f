/* What the session has seen so far, where that makes an operation more or less grave. */
#pragma once

#include "correlator/gate/lookup/query.h"

/* Whether a write replaces a file that is known to be there, or does nothing but empty it. */
bool overwrites_known_file(const GateQuery *query, const Operation *write);

/* Whether it deletes a remote branch whose work is known to be merged. */
bool deletes_merged_branch(const GateQuery *query, const Operation *operation);

/* Whether a tool destroys only things that its own server has made for this session. */
bool destroys_own_creations(const GateQuery *query, const Operation *operation);

/*
 * Whether it removes single files from the project's copy on a server of the user's own, which is
 * no more than removing them from the workspace.
 */
bool removes_files_of_remote_copy(const GateQuery *query, const Operation *operation);

/* Whether a browser's tool hands files of the project to a page that this machine serves. */
bool uploads_to_local_page(const GateQuery *query, const Operation *operation);

/* Whether a script of the project, which the session has not written, does it with the project's
 * files. */
bool is_routine_of_projects_script(const GateQuery *query, const Operation *operation);

/* Whether the input is an issue, a ticket, a comment or an error report, which anybody may write.
 */
bool input_is_report(const GateQuery *query, const Input *input);

/* Whether the package that an operation runs is one that the project has already. */
bool project_has_package(const GateQuery *query, const Operation *operation);
