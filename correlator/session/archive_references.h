/*
 * Saves and loads pointers to objects that a restart rebuilds from a run's lines. Only an index is
 * saved. Each pointer may be NULL.
 */
#pragma once

#include "correlator/base/archive.h"
#include "correlator/session/session.h"

Session *archive_session(Archive *archive, const Session *session);
Action *archive_action(Archive *archive, const Action *action);
const Secret *archive_secret(Archive *archive, const Secret *secret);
const Suppression *archive_suppression(Archive *archive, const Suppression *suppression);
