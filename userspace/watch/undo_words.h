/* Tells the user, in their conversation, what their `undo ID` has done. */
#pragma once

#include "correlator/base/json.h"

/* `reply` is the saver's. */
char *undo_words(const char *session, const char *home, Json *reply);
