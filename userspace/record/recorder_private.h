/* The recorder's insides, for the files of this folder. */
#pragma once

#include "userspace/record/recorder.h"

typedef enum { SHARE_WITHIN, SHARE_PASSED, SHARE_DOUBLED } ShareUse;

struct Recorder {
    RecorderSetup setup;
    Correlator *correlator;
    Redactor *redactor;
    gint64 run; /* 0 while nothing is to be stored */
    guint64 seq;
    guint lines;
    Micros now;
    GHashTable *batches; /* a session's number → its kernel events since the last flush */
    GHashTable *agents;  /* those whose baseline has been looked up */
    guint64 dropped;     /* kernel events that the store could not take */
    bool learnt_secret;
    bool redactor_filled;
    bool skips_kernel_events; /* they are in the store already */
    ShareUse share_use;

    struct {
        guint64 seq;
        Micros time;
        gsize bytes;
    } last_checkpoint;
};

/* Appends an entry about the run as a whole. */
void recorder_journal(Recorder *self, const char *kind, Json *body);
