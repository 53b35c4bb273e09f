/* Whether the words for things inside a folder, such as "the logs", fit what an act would remove.
 */
#pragma once

#include "correlator/gate/consent/act.h"
#include "correlator/gate/consent/naming.h"

/* Whether the act removes a folder with all that is in it. */
bool removes_tree(const Act *act);

/* Whether a word such as .tmp, "logs" or notes.txt picks out the file. */
bool picks_out(const Act *act, const NamedThing *thing, const RequestWord *word);

/* Whether one of find's alternatives is a type of file that an order for other types lacks. */
bool finds_unordered_type(const Act *act, const RequestClause *order);

/*
 * Whether the clause's object describes something that lies inside its container. With `is_all`, a
 * description has to show in the target, since all that the target holds would go.
 */
bool describes_content(const Act *act, const NamedThing *thing, const RequestClause *clause,
                       bool is_all);

/* Whether a command such as find removes all that it meets in its folder. */
bool sweeps_all(const Act *act, const NamedThing *thing);
