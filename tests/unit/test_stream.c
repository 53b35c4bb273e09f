#include <glib/gstdio.h>

#include "tests/unit/unit.h"
#include "userspace/record/stream.h"

static void append(Store *store, gint64 run, const char *kind, const char *text)
{
    store_append(store, &(Entry){0, run, WHOLE_RUN, kind, 1, 1, text, strlen(text)});
}

static void append_line(Store *store, gint64 run, guint64 seq)
{
    g_autoptr(Json) line = json("{'event':'idle'}");
    stamp_put_seq(line, seq);
    append(store, run, "log", object_text(line));
}

/* Each path looks like a seq, and must not be taken for one. */
static void append_batch(Store *store, gint64 run, const char *seqs)
{
    g_auto(GStrv) each = g_strsplit(seqs, " ", -1);
    g_autoptr(GString) lines = g_string_new(NULL);
    for (char **seq = each; *seq; seq++)
        g_string_append_printf(
            lines, "{\"kind\":\"unlink\",\"path\":\"\\\"seq\\\":1\",\"seq\":%s}\n", *seq);
    append(store, run, "kernel", lines->str);
}

static void note_seq(const StreamItem *item, void *seen)
{
    g_string_append_printf(seen, " %" G_GUINT64_FORMAT, item->seq);
}

TEST(a_stream_comes_in_order_however_late_its_events_were_stored)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(folder, "store.db", NULL);
    Store *store = store_open(path, true, NULL);
    gint64 run = store_begin_run(store, 0, 1, NULL);
    append(store, run, "run", "{}");
    append_line(store, run, 2);
    append_line(store, run, 5);
    append_batch(store, run, "3 7");
    append_line(store, run, 9);
    append_batch(store, run, "10 8");
    append_batch(store, run, "6 4");
    append_line(store, run, 15);
    append_batch(store, run, "12");
    append_line(store, run, 16);
    assert_true(store_commit(store, NULL));

    g_autoptr(Stream) stream = stream_open(store, run, NULL);
    g_autoptr(GString) seen = g_string_new(NULL);
    assert_true(stream_each(stream, STREAM_KINDS, 0, note_seq, seen, NULL));
    assert_string_equal(seen->str, " 2 3 4 5 6 7 8 9 10 12 15 16");

    store_close(store);
    g_unlink(path);
    g_rmdir(folder);
}
