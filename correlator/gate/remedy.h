/* What the policy's [agent] would have to list for a stopped call to be allowed. */
#pragma once

#include "correlator/session/action.h"

typedef struct {
    GPtrArray *destinations, *scope;
    bool is_enough; /* if not, only the user's own request, an approval or a rule allows the call */
} Remedy;

Remedy remedy_for(const Action *action);
void remedy_clear(Remedy *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Remedy, remedy_clear)

/*
 * Whether a text can be put into a policy as it is. The agent chose it, so it must not be able to
 * act as a pattern, a comment or more than one item.
 */
bool remedy_is_plain(const char *text);
