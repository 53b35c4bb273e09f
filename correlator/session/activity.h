/*
 * What a session has done lately: a sliding window of its actions, and what the kernel has seen
 * since the last one. This module only keeps the record. gate/scores/anomaly.c scores it.
 */
#pragma once

#include "correlator/base/archive.h"
#include "correlator/session/baseline.h"
#include "correlator/session/context.h"

/* The ways in which an action can differ from its agent's baseline. */
typedef enum { SIGNAL_RATE, SIGNAL_MIX, SIGNAL_PARAMETER, SIGNAL_SEQUENCE, SIGNAL_COUNT } Signal;

typedef struct {
    Micros time;
    ActionType type;
    guint signals; /* one bit for each Signal that the action raised */
} RecentAction;

typedef struct {
    const Context *context;
    GQueue window;                     /* RecentAction, oldest first */
    guint of_type[TYPE_TOOL_CALL + 1]; /* how many actions in the window have each type */
    guint with_signal[SIGNAL_COUNT];   /* how many of them raised each signal */
    const char *last_step;             /* the kind of the latest action, such as "send" */
    Micros secret_read;                /* when a secret was last read, or 0 if not lately */
    GPtrArray *kernel_signals;         /* descriptions that count towards the next action's score */
    bool kernel_strong;                /* at least one of them is a strong signal */
    Baseline *observed;                /* all that the session did; NULL unless it is learning */
} Activity;

Activity *activity_new(const Context *context);
void activity_free(Activity *self);

/* Drops the actions that are too old at `now`. */
void activity_slide_window(Activity *self, Micros now);
void activity_add_action(Activity *self, RecentAction action);

/* Records something that the kernel saw, which counts towards the next action's score. */
void activity_note_signal(Activity *self, const char *signal, bool strong);

/* Replaces the kernel's pending signals with a JSON array of texts. NULL clears them. */
void activity_set_signals(Activity *self, Json *signals, bool strong);

/* Saves or loads the pending signals. A restart rebuilds the rest from the session's lines. */
void activity_archive(Activity *self, Archive *archive);
