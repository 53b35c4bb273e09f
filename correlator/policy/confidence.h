/*
 * How sure a finding is. The same scale serves as the threshold of --fail-on and of an alert's
 * receiver, so it also has a step for a gap in the record.
 */
#pragma once

typedef enum {
    CONFIDENCE_NONE,
    CONFIDENCE_LOW,
    CONFIDENCE_DEGRADED, /* of a gap; no finding has it */
    CONFIDENCE_MEDIUM,
    CONFIDENCE_HIGH,
} Confidence;

/* Indexed by Confidence, and NULL-terminated. */
extern const char *const confidence_names[];

/* CONFIDENCE_NONE for NULL or an unknown name. */
Confidence confidence_named(const char *name);
