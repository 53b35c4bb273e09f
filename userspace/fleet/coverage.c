#include "userspace/fleet/coverage.h"

#include "correlator/base/log.h"
#include "correlator/base/timestamp.h"
#include "userspace/fleet/records.h"
#include "userspace/report/terminal.h"

#define NAME_BYTES_MAX 253

/* clang-format off */
#define HOST_STATES(X) \
    X(ENFORCING, enforcing) X(PARTLY_OBSERVING, partly_observing) X(OBSERVING, observing) \
    X(TRANSIENT, transient) X(RETIRED, retired) X(UNWATCHED, unwatched) X(SILENT, silent) X(ABSENT, absent)
#define AS_STATE(constant, name) HOST_##constant,
#define AS_STATE_NAME(constant, name) #name,
typedef enum { HOST_STATES(AS_STATE) HOST_STATE_COUNT } HostState;
static const char *const state_names[] = {HOST_STATES(AS_STATE_NAME) NULL};
/* clang-format on */

typedef struct {
    const char *name;
    Json *message; /* its heartbeat, or NULL */
    gint64 sessions, degraded;
    const char *latest_gap;  /* the name of one in its sessions */
    GPtrArray *session_gaps; /* their names, each once */
    bool has_records, is_expected;
} FleetHost;

GPtrArray *expectations_read_hosts(const char *text, const char *path, GError **error)
{
    g_autoptr(GPtrArray) names = list_new();
    g_auto(GStrv) lines =
        g_strsplit(text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0), "\n", -1);
    for (char **line = lines; *line; line++) {
        char *name = *line;
        name[strcspn(name, "#")] = '\0';
        g_strstrip(name);
        if (name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-_:/")] ||
            strlen(name) > NAME_BYTES_MAX) {
            fail(error, "%s:%td: expected one host's name on each line, in UTF-8", path,
                 line - lines + 1);
            return NULL;
        }
        if (*name)
            g_ptr_array_add(names, g_strdup(name));
    }
    if (names->len == 0)
        fail(error, "%s names no host", path);
    return names->len ? g_steal_pointer(&names) : NULL;
}

/* Adds the host if it is new. */
static FleetHost *host_named(GHashTable *hosts, const char *name)
{
    FleetHost *host = g_hash_table_lookup(hosts, name);
    if (!host)
        g_hash_table_insert(hosts, (char *)name,
                            host = g_memdup2(&(FleetHost){name}, sizeof *host));
    return host;
}

/* The name of a gap of the session that is not allowed, or NULL. */
static const char *find_gap(const FleetSession *session, char **allowed)
{
    Json *gaps = field(session->json, "gap_details");
    for (gsize i = 0; i < items_count(gaps); i++) {
        const char *name = field_text(item_at(gaps, i), "name") ?: "";
        if (!allowed || !g_strv_contains((const char *const *)allowed, name))
            return name;
    }
    return items_count(gaps) == 0 && streq(session->verdict, "degraded") ? "a gap" : NULL;
}

static void count_session(FleetHost *host, Json *record, const Expectations *expected)
{
    FleetSession session = fleet_session_read(record);
    const char *gap = find_gap(&session, expected->allowed_gaps);
    host->sessions++;
    host->degraded += gap != NULL;
    host->latest_gap = gap ?: host->latest_gap;
}

static GHashTable *find_hosts(const Report *report, Json *heartbeats, const Expectations *expected)
{
    GHashTable *hosts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    json_object_object_foreach (heartbeats, name, message) {
        FleetHost *host = host_named(hosts, name);
        Json *open = heartbeat_read(message).open;
        host->message = message;
        for (gsize i = 0; i < items_count(open); i++)
            count_session(host, item_at(open, i), expected);
    }
    EACH (const StoredFinding, finding, report->findings)
        host_named(hosts, finding->host)->has_records = true;

    Json *sessions = report->fleet.sessions;
    for (gsize i = 0; i < items_count(sessions); i++) {
        FleetHost *host = host_named(hosts, field_text(item_at(sessions, i), "host"));
        host->has_records = true;
        count_session(host, item_at(sessions, i), expected);
    }
    return hosts;
}

/* Case does not count, and a name with no dot stands for the same with any domain. */
static bool is_same_host(const char *one, const char *other)
{
    gsize length = MIN(strlen(one), strlen(other));
    char next = (char)(one[length] | other[length]);
    return g_ascii_strncasecmp(one, other, length) == 0 &&
           (!next || (next == '.' && !memchr(one, '.', length)));
}

/* Returns whether there is one. A short name fits it in each domain, but a host with a short name
 * stands for only one of the list. */
static bool mark_same_hosts(const GList *known, const char *name, const GPtrArray *names)
{
    bool has_one = false;
    for (const GList *each = known; each; each = each->next) {
        FleetHost *host = each->data;
        if (is_same_host(host->name, name) && !host->is_expected && !list_has(names, host->name))
            has_one = host->is_expected = true;
    }
    return has_one;
}

static void mark_expected(GHashTable *hosts, const GPtrArray *names)
{
    g_autoptr(GList) known = g_hash_table_get_values(hosts);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (char, name, names)
        if (g_hash_table_add(seen, name) &&
            (g_hash_table_contains(hosts, name) || !mark_same_hosts(known, name, names)))
            host_named(hosts, name)->is_expected = true;
}

static bool has_harness(const Heartbeat *beat, const char *state)
{
    if (!beat->harnesses)
        return false;
    json_object_object_foreach (beat->harnesses, name, value)
        if (name && streq(json_object_get_string(value), state))
            return true;
    return false;
}

static HostState state_of(const FleetHost *host, const Heartbeat *beat,
                          const Expectations *expected)
{
    if (!host->message && !host->has_records)
        return HOST_ABSENT;
    if (beat->is_transient && !host->is_expected)
        return HOST_TRANSIENT;

    /* A heartbeat from a clock that runs ahead would else stay fresh. */
    if (ABS(g_get_real_time() - beat->time) > expected->silent_after)
        return expected->hosts && !host->is_expected ? HOST_RETIRED : HOST_SILENT;
    if (beat->daemon != DAEMON_IS_UP)
        return HOST_UNWATCHED;
    if (streq(beat->mode, "observe") ||
        (has_harness(beat, "observed") && !has_harness(beat, "hooked")))
        return HOST_OBSERVING;
    return streq(beat->mode, "enforce") && !has_harness(beat, "observed") ? HOST_ENFORCING
                                                                          : HOST_PARTLY_OBSERVING;
}

static const char *why_unwatched(const Heartbeat *beat)
{
    switch (beat->daemon) {
    case DAEMON_IS_DOWN:
        return "its daemon is down";
    case DAEMON_IS_STUCK:
        return "its daemon does not answer";
    case DAEMON_IS_FAILING:
        return "its daemon can't write to its store";
    default:
        return "its exporter is too old to say whether a daemon is up";
    }
}

/* One line for people. */
static char *describe(const FleetHost *host, const Heartbeat *beat, HostState state)
{
    if (state == HOST_ABSENT)
        return g_strdup("absent: it is expected, and has never reported");

    g_autofree char *name = g_strdelimit(g_strdup(state_names[state]), "_", ' ');
    g_autofree char *date = date_text(beat->time);
    GString *text = g_string_new(name);
    if (state == HOST_UNWATCHED)
        g_string_append_printf(text, ": %s", why_unwatched(beat));
    if (state <= HOST_OBSERVING)
        g_string_append_printf(text, ", with %s and the policy %s", beat->backend ?: "?",
                               beat->policy ?: "?");
    if (beat->harnesses && state != HOST_TRANSIENT) {
        json_object_object_foreach (beat->harnesses, harness, value)
            g_string_append_printf(text, "; %s is %s", harness,
                                   json_object_get_string(value) ?: "?");
    }
    g_string_append_printf(text, "; %" G_GINT64_FORMAT " session%s", host->sessions,
                           plural(host->sessions));
    if (host->degraded)
        g_string_append_printf(text, ", %" G_GINT64_FORMAT " degraded (%s)", host->degraded,
                               host->latest_gap);
    if (host->message)
        g_string_append_printf(text, "; last seen at %s", date);
    return g_string_free(text, FALSE);
}

static GPtrArray *list_gaps(const FleetHost *host, const Heartbeat *beat, HostState state,
                            const Expectations *expected)
{
    GPtrArray *gaps = g_ptr_array_new();
    if (state >= HOST_UNWATCHED)
        g_ptr_array_add(gaps, (char *)state_names[state]);
    if ((state <= HOST_OBSERVING || state == HOST_UNWATCHED) && has_harness(beat, "unhooked"))
        g_ptr_array_add(gaps, "unhooked");
    if (state <= HOST_OBSERVING && expected->policy && !streq(beat->policy, expected->policy))
        g_ptr_array_add(gaps, "policy");
    if (beat->unheard > expected->since)
        g_ptr_array_add(gaps, "hook_unheard");
    if (beat->refused)
        g_ptr_array_add(gaps, "refused");
    if (host->degraded)
        g_ptr_array_add(gaps, "degraded");
    return gaps;
}

static void judge(Report *report, const FleetHost *host, const Expectations *expected)
{
    Heartbeat beat = heartbeat_read(host->message);
    HostState state = state_of(host, &beat, expected);
    g_autoptr(GPtrArray) gaps = list_gaps(host, &beat, state, expected);
    EACH (const char, gap, gaps)
        report_gaps_add(report->coverage.gaps, gap, host->name, beat.time, NULL);

    g_autofree char *summary = describe(host, &beat, state);
    Json *object = json_push(
        report->fleet.hosts,
        json_select(host->message, "ts version refused head daemon mode backend policy harnesses")
            ?: json_object_new_object());
    json_put_text(object, "host", host->name);
    json_put_text(object, "state", state_names[state]);
    json_put_text(object, "summary", summary);
    json_put_texts(object, "gaps", gaps);
    json_put_int(object, "sessions", host->sessions);
    json_put_int(object, "degraded", host->degraded);
    json_put_flag(object, "silent", state == HOST_SILENT);
}

void coverage_judge_hosts(Report *report, Json *heartbeats, const Expectations *expected)
{
    g_autoptr(GHashTable) hosts = find_hosts(report, heartbeats, expected);
    if (expected->hosts)
        mark_expected(hosts, expected->hosts);

    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(hosts), (GCompareFunc)strcmp);
    for (const GList *name = names; name; name = name->next)
        judge(report, g_hash_table_lookup(hosts, name->data), expected);
    report->fleet.host_count = g_hash_table_size(hosts);
    if (report->fleet.host_count == 0)
        report_gaps_add(report->coverage.gaps, "absent", "no host has reported", 0, NULL);
}

char *coverage_count_hosts(Json *hosts)
{
    guint counts[HOST_STATE_COUNT] = {0};
    g_autoptr(GHashTable) policies = g_hash_table_new(g_str_hash, g_str_equal);
    for (gsize i = 0; i < items_count(hosts); i++) {
        int state = name_index(state_names, field_text(item_at(hosts, i), "state"));
        const char *policy = field_text(item_at(hosts, i), "policy");
        counts[state]++;
        if (policy && state <= HOST_OBSERVING)
            g_hash_table_add(policies, (char *)policy);
    }

    GString *text = g_string_new(NULL);
    for (int state = 0; state < HOST_STATE_COUNT; state++)
        if (counts[state])
            g_string_append_printf(text, "%s%u %s", text->len ? ", " : "", counts[state],
                                   state_names[state]);
    if (g_hash_table_size(policies) > 1)
        g_string_append_printf(text, "; %u different policies", g_hash_table_size(policies));
    return g_strdelimit(g_string_free(text, FALSE), "_", ' ');
}
