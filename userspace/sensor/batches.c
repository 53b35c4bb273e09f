#include "userspace/sensor/batches.h"

/* A batch that changes this often in a row is being filled, and will soon be flushed. */
#define TRIES 64

typedef struct {
    RecordFunc *take;
    void *data;
} Receiver;

typedef struct {
    struct record record;
    char text[2 * BATCH_PATH_BYTES_MAX];
} Open;

static void unpack(const Receiver *receiver, const struct record *batch, gsize size)
{
    Open open = {*batch};
    open.record.kind = RECORD_OPEN;
    open.record.flags = RECORD_READS | RECORD_PLAIN;
    const char *folder = "";
    gsize folder_bytes = 0;

    for (gsize at = sizeof *batch; at + sizeof(struct plain_read) <= size;) {
        const struct plain_read *read = (const void *)((const char *)batch + at);
        const char *text = (const char *)(read + 1);
        gsize name_bytes = MIN(read->text_bytes, BATCH_PATH_BYTES_MAX);
        if (read->is_whole_path) {
            const char *slash = memchr(text, '/', name_bytes);
            folder = slash ? slash + 1 : text;
            folder_bytes = name_bytes - (folder - text);
            name_bytes -= folder_bytes;
        }

        memcpy(open.text, text, name_bytes);
        memcpy(open.text + name_bytes, folder, folder_bytes);
        open.record.open.file = read->file;
        open.record.names[0].walked = name_bytes + folder_bytes;
        receiver->take(receiver->data, &open, sizeof open.record + name_bytes + folder_bytes);
        at += plain_read_bytes(read->text_bytes);
    }
}

static void take_from_ring(void *data, const void *bytes, gsize size)
{
    const Receiver *receiver = data;
    const struct record *record = bytes;
    if (record->kind == RECORD_PLAIN_READS)
        unpack(receiver, record, size);
    else
        receiver->take(receiver->data, bytes, size);
}

/*
 * Empties the batch into `copy`, and returns false if it had nothing. All that its process did
 * before these reads is in the ring before `end`, and all that it does later comes after.
 */
static bool claim(struct batch *batch, const Ring *ring, struct batch *copy, RingPosition *end)
{
    for (int i = 0; i < TRIES; i++) {
        union batch_state state = {.word = __atomic_load_n(&batch->state.word, __ATOMIC_ACQUIRE)};
        if (state.count == 0 || state.bytes > sizeof copy->reads)
            return false;
        if (state.is_locked)
            continue;

        copy->state = state;
        copy->record = batch->record;
        memcpy(copy->reads, batch->reads, state.bytes);
        *end = ring_end(ring);
        if (__atomic_compare_exchange_n(&batch->state.word, &state.word, batch_emptied(state).word,
                                        false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
            return true;
    }
    return false;
}

bool batches_drain(struct batch batches[BATCHES], Ring *ring, RecordFunc *take, void *data)
{
    Receiver receiver = {take, data};
    bool is_in_order = true;
    for (guint i = 0; i < BATCHES; i++) {
        struct batch copy;
        RingPosition end;
        if (!claim(&batches[i], ring, &copy, &end))
            continue;
        is_in_order &= ring_drain(ring, end, take_from_ring, &receiver);
        unpack(&receiver, &copy.record, sizeof copy.record + copy.state.bytes);
    }
    return ring_drain(ring, ring_end(ring), take_from_ring, &receiver) && is_in_order;
}
