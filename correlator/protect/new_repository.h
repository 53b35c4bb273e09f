/*
 * git may remove the files of its working tree, and a repository that the session made may be
 * removed. So a test that runs `git init` in the wrong folder could take all of the user's files
 * there.
 */
#pragma once

#include "correlator/process/observation.h"
#include "correlator/protect/objection.h"

/* The folder, if the image is a `git init` in the home folder or in one of the user's own. */
char *new_repository_folder(const Image *image, const Context *context);

/* NULL unless a script would start a repository over files from before the session. */
Objection *new_repository_find_objection(const Observation *seen);
