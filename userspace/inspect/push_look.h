/* Looks at what a `git push` would send: the commits that no remote is known to have. */
#pragma once

#include "userspace/inspect/inspection.h"

/*
 * An object with the `secret` whose value it would send, and the `place` of that in words, and its
 * `mark`. `opaque` lists the archives and ciphertexts that it would send, each with its `path`,
 * `blob` and `place`. `nested` lists the secrets in folders near the top. If the look was not
 * whole, `failure` says why.
 */
Json *push_look(const Inspection *inspection, const char *folder, Json *argv);
