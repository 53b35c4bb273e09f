#include "correlator/leak/lost_steps.h"

#define SPANS_MAX 32
#define WRITES_MAX 65536
/* Records of different CPUs may be out of order by this much. */
#define DISORDER (SECOND / 1000)

typedef struct {
    Micros from, until;
} BlindSpan;

struct LostSteps {
    Micros last_event;
    BlindSpan spans[SPANS_MAX]; /* the latest last; the first takes in those that find no room */
    guint count;
    GHashTable
        *seen_writes; /* FileId → the time of a write in a span that was recorded all the same */
};

LostSteps *lost_steps_new(void)
{
    LostSteps *self = g_new0(LostSteps, 1);
    self->seen_writes = g_hash_table_new_full(file_id_hash, file_id_equal, g_free, NULL);
    return self;
}

void lost_steps_free(LostSteps *self)
{
    g_hash_table_unref(self->seen_writes);
    g_free(self);
}

void lost_steps_note_loss(LostSteps *self, Micros now)
{
    if (self->count == SPANS_MAX) {
        self->spans[1].from = self->spans[0].from;
        memmove(self->spans, self->spans + 1, --self->count * sizeof *self->spans);
    }
    self->spans[self->count++] = (BlindSpan){self->last_event - DISORDER, now};
}

bool lost_steps_any_since(const LostSteps *self, Micros time)
{
    return self->count > 0 && self->spans[self->count - 1].until >= time;
}

static bool was_blind_at(const LostSteps *self, Micros time)
{
    for (guint i = 0; i < self->count; i++)
        if (time >= self->spans[i].from && time <= self->spans[i].until)
            return true;
    return false;
}

static void check_write(LostSteps *self, KernelEvent *event)
{
    bool writes = event->kind == KERNEL_WRITE || (event->kind == KERNEL_OPEN && event->writes);
    if (event->key_written && was_blind_at(self, event->key_written)) {
        Micros seen =
            (Micros)GPOINTER_TO_SIZE(g_hash_table_lookup(self->seen_writes, &event->file));
        event->lost_write = seen + DISORDER < event->key_written;
    }
    if (writes && event->tainted && lost_steps_any_since(self, event->time) &&
        g_hash_table_size(self->seen_writes) < WRITES_MAX)
        g_hash_table_insert(self->seen_writes, g_memdup2(&event->file, sizeof event->file),
                            GSIZE_TO_POINTER(event->time));
}

void lost_steps_take(LostSteps *self, Process *process, KernelEvent *event)
{
    gint32 ahead = (gint32)(event->steps - process->steps);
    if (event->steps && ahead > 0 && self->count > 0)
        event->lost_steps = ahead;
    process->steps += event->lost_steps;
    if (event->is_step)
        process->steps += event->of_key ? STEP_OF_KEY : STEP_OF_PROJECT;

    if (self->count > 0)
        check_write(self, event);
    if (!event->folded && !event->hold.is_asked_again)
        self->last_event = event->time;
}

void lost_steps_archive(LostSteps *self, Archive *archive)
{
    ARCHIVE(archive, self->last_event);
    ARCHIVE(archive, self->count);
    self->count = MIN(self->count, SPANS_MAX);
    for (guint i = 0; i < self->count; i++) {
        ARCHIVE(archive, self->spans[i].from);
        ARCHIVE(archive, self->spans[i].until);
    }
}
