#include "userspace/store/age_marks.h"

#include "userspace/store/database.h"

#define FAMILY "clock"
#define NAME "marks"
#define PRECISION 16

#define MARK(marks, i) g_array_index(marks, AgeMark, i)

/* They are stored as one flat list: a seq, its time, the next seq, and so on. */
static GArray *load(Store *store)
{
    GArray *marks = g_array_new(FALSE, FALSE, sizeof(AgeMark));
    g_autoptr(Json) state = store_state(store, FAMILY, NAME, NULL);
    Json *numbers = field(field(state, NAME), NAME);
    for (gsize i = 0; i + 1 < items_count(numbers); i += 2) {
        AgeMark mark = {json_object_get_int64(item_at(numbers, i)),
                        json_object_get_int64(item_at(numbers, i + 1))};
        g_array_append_val(marks, mark);
    }
    return marks;
}

/* A failure is ignored, because pruning must go on when the disk is full. */
static void save(Store *store, const GArray *marks)
{
    g_autoptr(Json) saved = json_object_new_object();
    Json *numbers = json_ensure_array(saved, NAME);
    for (guint i = 0; i < marks->len; i++) {
        json_push(numbers, json_object_new_int64(MARK(marks, i).seq));
        json_push(numbers, json_object_new_int64(MARK(marks, i).time));
    }
    store_put_state(store, FAMILY, NAME, saved, NULL);
}

/* Drops each mark whose two neighbours are close together, compared with their age. */
static void thin_out(GArray *marks, Micros now)
{
    for (guint i = 1; i + 1 < marks->len;) {
        Micros next = MARK(marks, i + 1).time;
        if (next - MARK(marks, i - 1).time <= (now - next) / PRECISION)
            g_array_remove_index(marks, i);
        else
            i++;
    }
}

GArray *age_marks_update(Store *store, Micros steady_now)
{
    STORE_LOCKED(store);
    GArray *marks = load(store);
    Statement *row = database_prepare(store, NULL, "SELECT max(seq) FROM journal", "");
    AgeMark end = {database_number(store, row, NULL), steady_now};
    AgeMark last = marks->len ? MARK(marks, marks->len - 1) : (AgeMark){0};
    if (end.seq > last.seq && end.time >= last.time) {
        g_array_append_val(marks, end);
        thin_out(marks, steady_now);
        save(store, marks);
    }
    return marks;
}

gint64 age_marks_seq_at(const GArray *marks, Micros time)
{
    for (guint i = marks->len; i-- > 0;)
        if (MARK(marks, i).time <= time)
            return MARK(marks, i).seq;
    return 0;
}
