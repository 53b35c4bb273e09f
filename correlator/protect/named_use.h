/*
 * What the user has named a path for. "Summarise ~/a.txt" and "fix ~/a.txt" both name the file, but
 * only the second lets a call change it.
 */
#pragma once

#include "correlator/session/objective.h"

typedef enum {
    NAMED_TO_READ,    /* or the user has forbidden changing it */
    NAMED_TO_RECEIVE, /* something is to be put there */
    NAMED_TO_CHANGE,  /* or the wording is not understood */
} NamedUse;

NamedUse named_use_of(const Objective *objective, const char *path);

/* Whether the user has spoken of a path in their home folder without typing it: "my notes". */
bool is_called_by_name(const Objective *objective, const char *path);
