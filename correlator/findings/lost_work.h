/* A call removed, emptied or reverted work of the user's, which the saver reports. */
#pragma once

#include "correlator/findings/findings.h"
#include "correlator/process/refusals.h"

/*
 * Takes the `changes` line of an action. Unless the user asked for the loss, it is a `destruction`,
 * and is told.
 */
void lost_work_note(Findings *findings, Refusals *refusals, Action *action, const LogEvent *line);

/* The id by which the user takes the call back. */
char *lost_work_undo_id(const char *session, const char *action);
