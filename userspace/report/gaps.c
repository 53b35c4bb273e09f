#include "userspace/report/gaps.h"

#include "correlator/base/timestamp.h"

static const struct {
    const char *names, *advice;
} table[] = {
    {"lost skipped order",
     "check by hand what the calls of that time did; `run --ring-kib` gives a run more room"},
    {"io_uring",
     "use the lsm back end, or turn io_uring off with the sysctl kernel.io_uring_disabled"},
    {"unsaved",
     "check that the store's disk has room, and compare the workspace with what you expect"},
    {"unguarded", "see `sidelight doctor`: files need the lsm back end or `run`, and leaks "
                  "CAP_NET_ADMIN and the host's cgroups"},
    {"daemon",
     "look at what that daemon was given; `sidelight watch --cgroup` can watch containers too"},
    {"hook_silent",
     "run `sidelight doctor`, which names the setting that keeps the hook from running"},
    {"hook_unheard",
     "find out why the daemon was down, and read the harness's own transcript for that time"},
    {"payload log", "check that the harness's version is one that Sidelight knows, or whether a "
                    "message was over a limit"},
    {"interrupted restart", "look in the daemon's log for why it stopped"},
    {"store", "free some disk space, or raise `mib` in the policy's [store]"},
    {"store_writable", "keep the store in a folder that the agent's user can't write to"},
    {"damaged", "run `sidelight verify`, and compare the store with a backup"},
    {"clock suspend", "allow for the jump when you compare times with other logs"},
    {"probe", "check that the user's home folder can be read, and is not on a disk that hangs"},
    {"provenance flow memory limit",
     "split such work into shorter sessions, and check this one by hand"},
    {"degraded",
     "run `sidelight sessions` on that host, and read the report of each degraded session"},
    {"silent", "check that the host is up, and that `sidelight export --follow` runs there"},
    {"unwatched", "run `sudo sidelight doctor` on that host, and start its daemon"},
    {"absent", "install Sidelight and its exporter there, or take the host off the list"},
    {"unhooked", "run `sudo sidelight setup` on that host, for each harness that is unhooked"},
    {"policy", "bring that host's policy up to date, and reload its daemon"},
    {"refused",
     "read what `sidelight export` says on that host, and raise the limit that it names"},
};

const char *gap_advice(const char *name)
{
    for (gsize i = 0; i < G_N_ELEMENTS(table); i++)
        if (is_one_of(name, table[i].names))
            return table[i].advice;
    return "check by hand what the session did at that time";
}

static void gap_free(void *data)
{
    ReportGap *self = data;
    g_free(self->name);
    g_free(self->detail);
    g_free(self->session);
    g_free(self);
}

GPtrArray *report_gaps_new(void)
{
    return g_ptr_array_new_with_free_func(gap_free);
}

void report_gaps_add(GPtrArray *gaps, const char *name, const char *detail, Micros time,
                     const char *session)
{
    name = name ?: "unknown";
    detail = detail ?: "";
    EACH (const ReportGap, known, gaps)
        if (strcmp(known->name, name) == 0 && strcmp(known->detail, detail) == 0)
            return;

    ReportGap gap = {g_strdup(name), g_strdup(detail), time, g_strdup(session)};
    g_ptr_array_add(gaps, g_memdup2(&gap, sizeof gap));
}

char *report_gap_line(const ReportGap *self)
{
    return g_strjoin(": ", self->name, self->detail, NULL);
}

Json *report_gaps_to_json(const GPtrArray *gaps)
{
    Json *array = json_object_new_array();
    EACH (const ReportGap, gap, gaps) {
        Json *object = json_push(array, json_object_new_object());
        json_put_text(object, "name", gap->name);
        json_put_text(object, "detail", gap->detail);
        if (gap->time)
            json_put_time(object, "ts", gap->time);
        if (gap->session)
            json_put_text(object, "session", gap->session);
        json_put_text(object, "next", gap_advice(gap->name));
    }
    return array;
}
