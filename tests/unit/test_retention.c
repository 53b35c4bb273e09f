#include <glib/gstdio.h>

#include "tests/unit/unit.h"
#include "userspace/store/age_marks.h"
#include "userspace/store/retention.h"

#define HOUR (3600 * SECOND)
#define DAY (24 * HOUR)

/* A host with a store, whose clocks the test moves. */
typedef struct {
    char *folder;
    Store *store;
    int boots;
    Micros uptime, true_time;
    Micros error; /* of its wall clock */
} Host;

static Host host_new(void)
{
    Host self = {g_dir_make_tmp(NULL, NULL), .uptime = HOUR, .true_time = 20000 * DAY};
    g_autofree char *path = g_build_filename(self.folder, "store.db", NULL);
    self.store = store_open(path, true, NULL);
    assert_non_null(self.store);
    return self;
}

static void host_clear(Host *self)
{
    g_autofree char *path = g_strdup(store_path(self->store));
    store_close(self->store);
    g_unlink(path);
    g_rmdir(self->folder);
    g_free(self->folder);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Host, host_clear)

static void stay_up(Host *self, Micros span)
{
    self->uptime += span;
    self->true_time += span;
}

static void stay_off(Host *self, Micros span)
{
    self->boots++;
    self->uptime = 0;
    self->true_time += span;
}

/* Records a run and then prunes, as `sidelight run` does. */
static gint64 record(Host *self, Evidence evidence)
{
    Micros wall = self->true_time + self->error;
    gint64 run = store_begin_run(self->store, 1000, wall, NULL);
    store_append(self->store, &(Entry){0, run, WHOLE_RUN, "run", wall, 1, "{}", 2, evidence});
    store_end_run(self->store, run, wall);
    assert_true(store_commit(self->store, NULL));

    g_autofree char *boot = g_strdup_printf("%d", self->boots);
    g_autoptr(GError) error = NULL;
    store_prune(self->store, &(Retention){30 * DAY, 365 * DAY, G_MAXINT64},
                (ClockReading){boot, self->uptime, wall}, HOUR, &error);
    assert_null(error);
    return run;
}

static bool keeps(Host *self, gint64 run)
{
    record(self, EVIDENCE_NONE);
    return store_latest(self->store, run, "end") > 0;
}

/* How many days a run lasts on a host that is up for that long each day. */
static int days_kept(Host *self, gint64 run, Micros up_a_day)
{
    for (int days = 1; days < 100; days++) {
        if (up_a_day < DAY)
            stay_off(self, DAY - up_a_day);
        stay_up(self, up_a_day);
        if (!keeps(self, run))
            return days;
    }
    return -1;
}

TEST(a_wall_clock_that_steps_ahead_prunes_nothing)
{
    g_auto(Host) host = host_new();
    gint64 plain = record(&host, EVIDENCE_NONE);
    gint64 finding = record(&host, EVIDENCE_HIGH);
    stay_up(&host, 29 * DAY);
    host.error = 400 * DAY;
    assert_true(keeps(&host, plain));
    stay_up(&host, 12 * HOUR);
    assert_true(keeps(&host, plain));

    host.error = 0;
    assert_int_equal(days_kept(&host, plain, DAY), 1);
    assert_true(keeps(&host, finding));
    stay_up(&host, 340 * DAY);
    assert_false(keeps(&host, finding));
}

TEST(a_host_that_boots_with_its_clock_ahead_prunes_nothing)
{
    g_auto(Host) host = host_new();
    gint64 run = record(&host, EVIDENCE_NONE);
    stay_up(&host, 20 * DAY);
    assert_true(keeps(&host, run));
    stay_off(&host, HOUR);
    host.error = 400 * DAY;
    for (int hours = 0; hours < 12; hours++) {
        stay_up(&host, HOUR);
        assert_true(keeps(&host, run));
    }
    host.error = 0;
    assert_int_equal(days_kept(&host, run, DAY), 10);
}

TEST(a_run_recorded_with_the_wrong_time_is_kept_for_as_long_as_any)
{
    for (int sign = -1; sign <= 1; sign += 2) {
        g_auto(Host) host = host_new();
        host.error = sign * 400 * DAY;
        gint64 run = record(&host, EVIDENCE_NONE);
        host.error = 0;
        assert_int_equal(days_kept(&host, run, DAY), 30);
    }
}

TEST(a_clock_that_is_behind_until_the_next_boot_hurries_nothing)
{
    for (int boots_behind = 0; boots_behind <= 1; boots_behind++) {
        g_auto(Host) host = host_new();
        record(&host, EVIDENCE_NONE);
        if (boots_behind)
            stay_off(&host, 0);
        host.error = -400 * DAY;
        gint64 run = record(&host, EVIDENCE_NONE);
        stay_off(&host, 0);
        host.error = 0;
        assert_in_range(days_kept(&host, run, DAY), 30, 32); /* see age_marks.h */
    }
}

TEST(a_laptop_that_is_mostly_off_still_prunes)
{
    const Micros uptimes[] = {8 * HOUR, 60 * SECOND};
    for (gsize i = 0; i < G_N_ELEMENTS(uptimes); i++) {
        g_auto(Host) host = host_new();
        assert_in_range(days_kept(&host, record(&host, EVIDENCE_NONE), uptimes[i]), 30, 32);
    }
}

TEST(age_marks_stay_few_and_never_overstate_an_age)
{
    g_auto(Host) host = host_new();
    gint64 run = store_begin_run(host.store, 1000, 0, NULL);
    g_autoptr(GArray) marks = NULL;
    for (int hour = 1; hour <= 1000; hour++) {
        store_append(host.store, &(Entry){0, run, WHOLE_RUN, "gap", 0, 1, "{}", 2});
        assert_true(store_commit(host.store, NULL));
        g_clear_pointer(&marks, g_array_unref);
        marks = age_marks_update(host.store, hour * HOUR);
    }
    assert_in_range(marks->len, 16, 200);
    for (int hour = 1; hour <= 1000; hour++)
        assert_in_range(age_marks_seq_at(marks, hour * HOUR), MAX(hour - (1000 - hour) / 16, 1),
                        hour);
}
