#include "userspace/watch/inboxes.h"

#define PLAIN_BYTES_MAX ((gsize)16 << 20)
#define INBOX_BYTES_MAX (2 * PLAIN_BYTES_MAX)

/* When all inboxes together hold this much, each takes no more than LITTLE_BYTES. */
#define ALL_BYTES_MAX ((gsize)256 << 20)
#define LITTLE_BYTES ((gsize)1 << 20)

/* Each record follows its size, and both start at a multiple of eight bytes. */
typedef guint64 Size;

typedef struct {
    JobFunc *on_full; /* NULL unless it is open */
    void *data;
    bool announced;
    RecordBatch batch;
} Inbox;

struct Inboxes {
    GMutex lock;
    SensorReader *sensor;
    GHashTable *trees; /* pid → its tree plus 1 */
    gsize bytes;
    StrangerFunc *notice_stranger; /* or NULL */
    void *stranger_data;
    bool leaves_ring;
    Inbox by_tree[TREES_MAX];
};

Inboxes *inboxes_new(SensorReader *sensor)
{
    Inboxes *self = g_new0(Inboxes, 1);
    g_mutex_init(&self->lock);
    self->sensor = sensor;
    self->trees = g_hash_table_new(NULL, NULL);
    return self;
}

void inboxes_watch_for_strangers(Inboxes *self, StrangerFunc *notice, void *data)
{
    self->notice_stranger = notice;
    self->stranger_data = data;
}

void inboxes_open(Inboxes *self, guint tree, JobFunc *on_full, void *data)
{
    g_mutex_lock(&self->lock);
    self->by_tree[tree] = (Inbox){on_full, data};
    g_mutex_unlock(&self->lock);
}

static RecordBatch take_batch(Inboxes *self, guint tree)
{
    Inbox *inbox = &self->by_tree[tree];
    RecordBatch batch = inbox->batch;
    self->bytes -= batch.records ? batch.records->len : 0;
    inbox->batch = (RecordBatch){0};
    inbox->announced = false;
    return batch;
}

static gboolean is_of_tree(void *pid, void *tree_plus_1, void *wanted)
{
    return tree_plus_1 == wanted;
}

void inboxes_close(Inboxes *self, guint tree)
{
    g_mutex_lock(&self->lock);
    RecordBatch batch = take_batch(self, tree);
    g_clear_pointer(&batch.records, g_byte_array_unref);
    self->by_tree[tree].on_full = NULL;
    g_hash_table_foreach_remove(self->trees, is_of_tree, GUINT_TO_POINTER(tree + 1));
    g_mutex_unlock(&self->lock);
}

bool record_is_plain_read(const struct record *record)
{
    return record->kind == RECORD_OPEN && record->flags == (RECORD_READS | RECORD_PLAIN);
}

static bool has_room(const Inboxes *self, const GByteArray *records, const struct record *record)
{
    if (records->len < LITTLE_BYTES)
        return true;
    bool is_vital = record->kind == RECORD_HOLD || (record->flags & (RECORD_HELD | RECORD_OF_KEY));
    gsize most =
        record_is_plain_read(record) ? PLAIN_BYTES_MAX : INBOX_BYTES_MAX + is_vital * LITTLE_BYTES;
    return records->len < most && self->bytes < ALL_BYTES_MAX;
}

static gsize padded(gsize size)
{
    return (size + sizeof(Size) - 1) / sizeof(Size) * sizeof(Size);
}

static void sort_record(void *data, const void *bytes, gsize size)
{
    Inboxes *self = data;
    const struct record *record = bytes;
    if (record->kind == RECORD_STRANGER) {
        if (self->notice_stranger)
            self->notice_stranger(self->stranger_data, (pid_t)record->pid);
        return;
    }

    guint tree = record->tree % TREES_MAX;
    Inbox *inbox = &self->by_tree[tree];
    if (!inbox->on_full)
        return;

    if (record->kind == RECORD_FORK)
        g_hash_table_insert(self->trees, GUINT_TO_POINTER(record->pid), GUINT_TO_POINTER(tree + 1));
    else if (record->kind == RECORD_EXIT)
        g_hash_table_remove(self->trees, GUINT_TO_POINTER(record->pid));

    GByteArray *records = inbox->batch.records = inbox->batch.records ?: g_byte_array_new();
    if (!has_room(self, records, record)) {
        inbox->batch.dropped++;
        return;
    }

    gsize start = records->len;
    g_byte_array_set_size(records, start + sizeof(Size) + padded(size));
    *(Size *)(records->data + start) = size;
    memcpy(records->data + start + sizeof(Size), bytes, size);
    self->bytes += records->len - start;

    bool process_waits = record->kind == RECORD_HOLD || (record->flags & RECORD_HELD);
    if ((records->len >= BACKLOG_BYTES || process_waits) && !inbox->announced) {
        inbox->announced = true;
        inbox->on_full(inbox->data);
    }
}

static void drain(Inboxes *self)
{
    if (self->leaves_ring || sensor_reader_drain(self->sensor, sort_record, self))
        return;
    for (guint tree = 0; tree < TREES_MAX; tree++)
        self->by_tree[tree].batch.out_of_order = true;
}

bool inboxes_drain(Inboxes *self)
{
    g_mutex_lock(&self->lock);
    drain(self);
    bool goes_on = !self->leaves_ring;
    g_mutex_unlock(&self->lock);
    return goes_on;
}

void inboxes_leave_ring(Inboxes *self)
{
    g_mutex_lock(&self->lock);
    drain(self);
    self->leaves_ring = true;
    g_mutex_unlock(&self->lock);
}

int inboxes_tree_of(Inboxes *self, pid_t pid)
{
    g_mutex_lock(&self->lock);
    drain(self);
    int tree = GPOINTER_TO_INT(g_hash_table_lookup(self->trees, GINT_TO_POINTER(pid))) - 1;
    g_mutex_unlock(&self->lock);
    return tree;
}

RecordBatch inboxes_take(Inboxes *self, guint tree)
{
    g_mutex_lock(&self->lock);
    drain(self);
    RecordBatch batch = take_batch(self, tree);
    g_mutex_unlock(&self->lock);
    return batch;
}

void record_batch_deliver(RecordBatch *self, RecordFunc *take, void *data)
{
    g_autoptr(GByteArray) records = g_steal_pointer(&self->records);
    for (gsize at = 0; records && at < records->len;) {
        Size size = *(const Size *)(records->data + at);
        take(data, records->data + at + sizeof size, size);
        at += sizeof size + padded(size);
    }
}
