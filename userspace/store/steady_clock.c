#include "userspace/store/steady_clock.h"

#include "correlator/base/members.h"
#include "userspace/probe/procfs.h"
#include "userspace/store/database.h"

#define FAMILY "clock"
#define NAME "steady"
#define HOUR (3600 * SECOND)

/* An hour of uptime credits this many hours of backlog, so three hours a day keep pace. */
#define CATCH_UP_RATE 8

/*
 * A boot counts as this much uptime at least, for hosts that are read only just after they start.
 */
#define BOOT_UPTIME_MIN (3 * HOUR)

/* This bounds the harm of a wall clock that stays wrong for good. */
#define BACKLOG_MAX (30 * 24 * HOUR)

typedef struct {
    ClockReading last;
    Micros elapsed;
    Micros backlog; /* time that the wall clock says the host was off, and is not yet credited */
    Micros stepped; /* how far the wall clock is known to have been set forward in this boot */
} SteadyClock;

static const Member members[] = {
    {"boot", MEMBER_TEXT, offsetof(SteadyClock, last.boot)},
    {"uptime", MEMBER_INT64, offsetof(SteadyClock, last.uptime)},
    {"wall", MEMBER_INT64, offsetof(SteadyClock, last.wall)},
    MEMBER(SteadyClock, elapsed, MEMBER_INT64),
    MEMBER(SteadyClock, backlog, MEMBER_INT64),
    MEMBER(SteadyClock, stepped, MEMBER_INT64),
    {0},
};

ClockReading store_read_clocks(const Store *self)
{
    return (ClockReading){self->boot ?: "unknown", boot_clock(), g_get_real_time()};
}

/*
 * How long the host was off, given how far the wall clock has moved beyond the uptime. A negative
 * result takes back an earlier claim.
 */
static Micros time_off(SteadyClock *self, Micros jump, bool is_same_boot)
{
    /* A step forward within one boot is no time off. */
    if (is_same_boot) {
        self->stepped += jump;
        return MIN(jump, 0);
    }

    /* Nor is the jump of a clock that was behind when the host went down, and is now right. */
    Micros off = jump + MIN(self->stepped, 0);
    self->stepped = MIN(jump + MAX(self->stepped, 0), 0);
    return off;
}

static void advance(SteadyClock *self, ClockReading now)
{
    Micros by_wall = now.wall - self->last.wall;
    bool is_same_boot = streq(now.boot, self->last.boot);

    /* A store may have been moved to a host that has been up for longer than it has been away. */
    Micros up =
        is_same_boot ? MAX(now.uptime - self->last.uptime, 0) : MIN(now.uptime, MAX(by_wall, 0));

    Micros off = time_off(self, by_wall - up, is_same_boot);
    Micros backlog = CLAMP(self->backlog + off, 0, BACKLOG_MAX);

    /*
     * Only what the previous reading claimed too is credited, so one wrong reading gains nothing.
     */
    Micros allowance = CATCH_UP_RATE * (is_same_boot ? up : MAX(up, BOOT_UPTIME_MIN));
    Micros credit = MIN(MIN(self->backlog, backlog), allowance);
    self->elapsed += up + credit;
    self->backlog = backlog - credit;
}

Micros store_steady_time(Store *self, ClockReading now)
{
    STORE_LOCKED(self);
    g_autoptr(Json) state = store_state(self, FAMILY, NAME, NULL);
    if (!state)
        return 0;

    SteadyClock clock = {0};
    members_read(members, field(state, NAME), &clock);
    if (clock.last.boot)
        advance(&clock, now);
    clock.last = now;

    /* If this can't be saved, as on a full disk, the next call starts from the same state. */
    g_autoptr(Json) saved = json_object_new_object();
    members_write(members, &clock, saved);
    store_put_state(self, FAMILY, NAME, saved, NULL);
    return clock.elapsed;
}
