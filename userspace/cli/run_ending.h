/*
 * The end of `sidelight run`: closing the record, and summing it up. The record holds the agent's
 * words, so a child process without privilege does that.
 */
#pragma once

#include "userspace/sensor/sensor.h"

/* A run as its daemon knows it. */
typedef struct {
    const char *socket;
    gint64 run;
    guint32 tree;
} WatchedRun;

typedef struct {
    WatchedRun watched;
    const char *store;   /* as the user named it, or NULL */
    const char *fail_on; /* or NULL */
    char **allowed_gaps;
    Sensor *sensor; /* if this process has one */
} RunEnding;

/* Returns whether the run passes `fail_on`. One whose record may be incomplete never does. */
bool run_ending_conclude(const RunEnding *self);
