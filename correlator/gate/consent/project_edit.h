/*
 * Judges an edit of a project's file that runs later: a workflow, a skill, a hook's settings. That
 * is everyday work, unless untrusted text supplied a command for it or it weakens a harness.
 */
#pragma once

#include "correlator/gate/lookup/query.h"

/*
 * The untrusted text that supplied a command which the edit adds, if the user did not point at that
 * text. Otherwise the origin's input is NULL.
 */
Origin project_edit_find_supplier(const GateQuery *query, const Operation *edit);

/* Whether the edit may loosen a harness's permissions, or take away one of its hooks. */
bool project_edit_weakens_harness(const GateQuery *query, const Operation *edit);
