/* Where a call says that it works. A project that holds such a place joins the workspace. */
#pragma once

#include "correlator/session/action.h"

/*
 * The folders in which the call may change or build something, with the files that it edits, the
 * packages that it installs from a path, and its paths in a folder that the user has named.
 */
GPtrArray *call_list_work_folders(const Action *action);
