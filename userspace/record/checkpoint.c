#include "userspace/record/checkpoint.h"

#include "userspace/record/recorder_private.h"

#define ENTRY_KIND "checkpoint"

/*
 * A checkpoint is due after MANY_EVENTS, or after SOME_EVENTS if LONG_TIME has passed since the
 * last.
 */
#define MANY_EVENTS 20000
#define SOME_EVENTS 4000
#define LONG_TIME (5 * SECOND)

/*
 * A large state is saved less often, so that checkpoints cost at most this many bytes for each
 * event.
 */
#define BYTES_AN_EVENT_MAX 16

bool checkpoint_is_due(const Recorder *recorder, Micros now)
{
    guint64 events = recorder->seq - recorder->last_checkpoint.seq;
    if (recorder->share_use != SHARE_WITHIN ||
        events * BYTES_AN_EVENT_MAX < recorder->last_checkpoint.bytes)
        return false;
    return events >= (now - recorder->last_checkpoint.time < LONG_TIME ? MANY_EVENTS : SOME_EVENTS);
}

static void archive_state(Recorder *recorder, Archive *archive, OwnerState owner)
{
    ARCHIVE(archive, recorder->seq);
    ARCHIVE(archive, recorder->dropped);
    correlator_archive(recorder->correlator, archive);
    if (!archive->damaged)
        owner.archive(owner.data, archive);
    recorder->last_checkpoint.seq = recorder->seq;
    recorder->last_checkpoint.bytes = archive->bytes->len;
}

void checkpoint_save(Recorder *recorder, Micros now, OwnerState owner)
{
    g_auto(Archive) archive = archive_for_saving();
    archive_state(recorder, &archive, owner);
    recorder->last_checkpoint.time = now;

    g_autofree char *state = g_base64_encode(archive.bytes->data, archive.bytes->len);
    g_autoptr(Json) body = json_object_new_object();
    json_put_text(body, "state", state);
    journal_of_run(recorder, ENTRY_KIND, body);
}

/* One pass over a run's entries, up to and including its checkpoint. */
typedef struct {
    Recorder *recorder;
    gint64 checkpoint; /* its seq in the journal */
    OwnerState owner;
    bool loaded;
} Recall;

static bool recall_line(const Entry *entry, void *data)
{
    const Recall *recall = data;
    Recorder *recorder = recall->recorder;
    if (entry->seq > recall->checkpoint)
        return false;

    g_autoptr(Json) line = entry_object(entry);
    if (!line)
        return true;
    LogEvent event = log_event_read(line);
    correlator_recall_line(recorder->correlator, &event);
    recorder->lines += event.kind <= LOG_END;
    recorder->seq = MAX(recorder->seq, event.stamp.seq);
    return true;
}

static bool load_state(const Entry *entry, void *data)
{
    Recall *recall = data;
    g_autoptr(Json) body = entry_object(entry);
    gsize length;
    guchar *bytes = g_base64_decode(field_text(body, "state") ?: "", &length);
    g_auto(Archive) archive = archive_for_loading(g_byte_array_new_take(bytes, length));
    archive_state(recall->recorder, &archive, recall->owner);
    recall->loaded = !archive.damaged && archive.position == length;
    return false;
}

static bool import_fingerprints(const Entry *entry, void *data)
{
    g_autoptr(Json) body = entry_object(entry);
    redactor_import(data, body);
    return true;
}

/* The store is left out of the setup, so that nothing is stored a second time. */
static Recorder *begin_again(const RecorderSetup *setup, gint64 run, GError **error)
{
    g_autoptr(Json) first = stream_first_line(setup->store, run, error);
    if (!first)
        return NULL;
    RunInfo info = run_info_read(first);
    g_autoptr(Policy) policy = policy_new_stored(info.policy, error);
    if (!policy)
        return NULL;

    RecorderSetup silent = {setup->lexicon, policy, .redaction_seed = setup->redaction_seed};
    return recorder_new(&silent, &info, error);
}

typedef struct {
    Recorder *recorder;
    guint64 known; /* the last seq that the checkpoint has */
} CatchUp;

/*
 * An event that the correlator was holding back at the checkpoint is stored after it. The
 * checkpoint has it already, so it is skipped.
 */
static void feed_if_new(const StreamItem *item, void *data)
{
    const CatchUp *catch_up = data;
    if (item->seq > catch_up->known)
        stream_feed(item, catch_up->recorder);
}

static bool replay_after(Recorder *recorder, Store *store, gint64 run, gint64 checkpoint)
{
    g_autoptr(Stream) stream = stream_open(store, run, NULL);
    return stream && stream_each(stream, STREAM_KINDS, checkpoint, feed_if_new,
                                 &(CatchUp){recorder, recorder->seq}, NULL);
}

static Recorder *restore_whole(const RecorderSetup *setup, gint64 run, OwnerState owner,
                               gint64 checkpoint)
{
    Store *store = setup->store;
    g_autoptr(Recorder) recorder = begin_again(setup, run, NULL);
    Recall recall = {recorder, checkpoint, owner};
    if (!recorder)
        return NULL;

    if (checkpoint) {
        store_each(store, &(Query){run, EVERY_SESSION, "log fact"}, recall_line, &recall, NULL);
        store_each(store, &(Query){run, WHOLE_RUN, ENTRY_KIND, checkpoint - 1}, load_state, &recall,
                   NULL);
        if (!recall.loaded)
            return NULL;
    }
    return replay_after(recorder, store, run, checkpoint) ? g_steal_pointer(&recorder) : NULL;
}

static bool recall_all_lines(Recorder *recorder, Store *store, gint64 run, GError **error)
{
    return store_each(store, &(Query){run, EVERY_SESSION, "log fact"}, recall_line,
                      &(Recall){recorder, G_MAXINT64}, error);
}

static Recorder *restore_lines(const RecorderSetup *setup, gint64 run, GError **error)
{
    Recorder *recorder = begin_again(setup, run, error);
    if (recorder)
        recall_all_lines(recorder, setup->store, run, NULL);
    return recorder;
}

static bool note_found(const Entry *entry, void *found)
{
    *(bool *)found = true;
    return false;
}

Recorder *checkpoint_rebuild_gate(const Stream *stream, const RecorderSetup *setup, GError **error)
{
    bool has_checkpoint = false;
    Query first = {stream->id, WHOLE_RUN, ENTRY_KIND, .counts_only = true, .first_only = true};
    if (!store_each(stream->store, &first, note_found, &has_checkpoint, error))
        return NULL;

    /*
     * A run without a checkpoint is replayed in full. It is short, or it is from a release whose
     * lines lack the kernel's notes.
     */
    if (!has_checkpoint)
        return stream_replay(stream, setup, error);

    g_autoptr(Recorder) recorder = recorder_new(setup, &stream->run, error);
    if (!recorder || !recall_all_lines(recorder, stream->store, stream->id, error))
        return NULL;
    return g_steal_pointer(&recorder);
}

/*
 * The last worker may have been killed between an event and the storing of its finding, so the
 * findings of the replayed events are stored again.
 */
static void carry_on(Recorder *recorder, const RecorderSetup *setup, gint64 run)
{
    recorder->setup = *setup;
    recorder->run = run;
    recorder->skips_kernel_events = true;
    correlator_flush(recorder->correlator, G_MAXINT64);
    recorder->skips_kernel_events = false;
}

Recorder *checkpoint_restore(const RecorderSetup *setup, gint64 run, OwnerState owner,
                             Restored *restored, GError **error)
{
    gint64 checkpoint = store_latest(setup->store, run, ENTRY_KIND);
    Recorder *recorder = NULL;
    if (*restored != RESTORED_LINES_ALONE)
        recorder = restore_whole(setup, run, owner, checkpoint);

    if (!recorder) {
        *restored = RESTORED_LINES_ALONE;
        recorder = restore_lines(setup, run, error);
    } else if (!checkpoint) {
        *restored = RESTORED_WITHOUT_CHECKPOINT;
    }
    if (!recorder)
        return NULL;

    store_each(setup->store, &(Query){run, WHOLE_RUN, "fingerprints"}, import_fingerprints,
               recorder->redactor, NULL);
    carry_on(recorder, setup, run);
    return recorder;
}
