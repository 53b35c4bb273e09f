/*
 * Checkpoints let a restart carry a run on without reading all of its kernel events again.
 *
 * A checkpoint is an entry of the journal with the state that those events have led to: processes,
 * taints, names and findings. The gate's state is not in it. That is rebuilt from the run's lines,
 * which are few by comparison. What came after the checkpoint is then replayed in full.
 */
#pragma once

#include "userspace/record/stream.h"

/* Saves or loads what the recorder's owner keeps of the run. */
typedef struct {
    void (*archive)(void *data, Archive *archive);
    void *data;
} OwnerState;

/* Whether enough has happened since the last one. */
bool checkpoint_is_due(const Recorder *recorder, Micros now);

/* Call right after recorder_flush(). */
void checkpoint_save(Recorder *recorder, Micros now, OwnerState owner);

typedef enum {
    RESTORED_WHOLE,
    RESTORED_WITHOUT_CHECKPOINT, /* it had none yet, so the owner's state was not loaded */
    RESTORED_LINES_ALONE,        /* what the kernel had shown is lost */
} Restored;

/*
 * Returns a recorder that carries on the stored run, or NULL. On entry, `restored` is the most that
 * may be tried. On return, it is what was achieved.
 */
Recorder *checkpoint_restore(const RecorderSetup *setup, gint64 run, OwnerState owner,
                             Restored *restored, GError **error);

/*
 * As stream_replay(), for a caller that needs only the gate's state. It skips the kernel's events
 * if it can.
 */
Recorder *checkpoint_rebuild_gate(const Stream *stream, const RecorderSetup *setup, GError **error);
