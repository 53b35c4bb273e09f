/*
 * Follows what curl, wget and scripts fetch from hosts that are not expected, so that running it
 * can be stopped. What a package or toolchain manager fetches is no download.
 */
#pragma once

#include "correlator/process/observation.h"
#include "correlator/protect/objection.h"

typedef struct Downloads Downloads;

Downloads *downloads_new(void);
void downloads_free(Downloads *self);

/* Takes every event but a KERNEL_COMMAND. */
void downloads_follow(Downloads *self, const Observation *seen);

/* Takes a KERNEL_COMMAND, as the gate has read it. Returns an objection if a download would run. */
Objection *downloads_check_command(Downloads *self, const Observation *seen,
                                   const ParsedCall *call);

/* Whether nothing has been downloaded, and nothing is being. */
bool downloads_are_none(const Downloads *self);
bool downloads_overflowed(const Downloads *self);

void downloads_archive(Downloads *self, Archive *archive);
