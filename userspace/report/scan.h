/* Runs past sessions through the gate, one at a time, and prints what it would have stopped. */
#pragma once

#include "correlator/base/json.h"
#include "correlator/policy/policy.h"

typedef struct {
    Policy *policy;
    bool json;
    void (*before_output)(void *data);
    void *data;
    guint32 uid; /* of the user whose sessions they are */
} ScanSetup;

typedef struct Scan Scan;

Scan *scan_new(const ScanSetup *setup);
void scan_free(Scan *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scan, scan_free)

/* A line of another session ends the one at hand. */
void scan_take_line(Scan *self, const char *harness, const char *path, Json *line);
void scan_end_session(Scan *self);
void scan_sum_up(const Scan *self, guint skipped_records);
