#include <stdio.h>

#include "correlator/events/log_event.h"
#include "correlator/policy/finding_names.h"
#include "userspace/cli/filter.h"
#include "userspace/report/event_text.h"
#include "userspace/report/feed.h"
#include "userspace/report/report.h"

#define KINDS "allowed stopped finding end"
#define PAUSE (SECOND / 5)

static Filter filter;
static gboolean all, once;

static bool take_seq(const Entry *entry, void *data)
{
    *(gint64 *)data = entry->seq;
    return true;
}

/* A finding is shown again only if its kind or its confidence has changed. */
static void show_finding(const FeedItem *item, GHashTable *shown, bool json)
{
    g_autoptr(StoredFinding) finding = stored_finding_new(item->body);
    if (!stored_finding_counts(finding) || finding->rule || !filter_takes_finding(&filter, finding))
        return;
    if (!g_hash_table_add(
            shown, g_strdup_printf("%s %s %d", finding->id, finding->kind, finding->confidence)))
        return;

    json_put_text(finding->json, "event", "finding");
    if (json)
        show_json(finding->json);
    else
        finding_show(finding, NULL);
}

/* Decisions that a rule of the policy has made are left out. */
static void show_decision(const FeedItem *item, bool json)
{
    json_object_object_del(item->body, "touches");
    g_autoptr(StoredDecision) decision = stored_decision_new(item->body);
    if (decision->rule || !filter_takes_decision(&filter, decision))
        return;

    g_autofree char *id = short_id(item->session->id);
    g_autofree char *time = clock_text(item->time, false);
    g_autofree char *label = g_strjoin(" ", time, id, NULL);
    if (json)
        show_json(decision->json);
    else
        decision_show(decision, label);
}

static void show_item(const FeedItem *item, GHashTable *shown, bool json)
{
    if (!item->session || !item->body || !filter_takes_session(&filter, item->session))
        return;
    if (streq(item->kind, "finding"))
        show_finding(item, shown, json);
    else
        show_decision(item, json);
}

static int run(const Call *call, GError **error)
{
    g_autoptr(Store) store =
        filter_prepare(&filter, FINDING_KIND_NAMES, error) ? call_store(call, false, error) : NULL;
    g_autoptr(GHashTable) shown = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    gint64 cursor = 0;
    if (!store || (!all && !filter.since &&
                   !store_each(store, &(Query){EVERY_RUN, EVERY_SESSION, KINDS, 0, true}, take_seq,
                               &cursor, error)))
        return EXIT_BAD_INPUT;
    if (!once)
        log_message("following %s; Ctrl-C ends this", store_path(store));
    while (fflush(stdout) == 0) {
        g_autoptr(GPtrArray) items = feed_next(store, KINDS, &cursor, error);
        if (!items || (once && items->len == 0))
            break;
        EACH (const FeedItem, item, items)
            show_item(item, shown, call->json);
        if (items->len == 0)
            g_usleep(PAUSE);
    }
    return EXIT_DONE;
}

static const GOptionEntry entries[] = {
    FLAG_OPTION("all", &all, "Begin with all that is stored"),
    FLAG_OPTION("once", &once, "Stop at the end"),
    FILTER_OPTIONS(filter, "finding"),
    {0},
};

const Command command_tail = {
    "tail",
    "",
    "Follow actions, decisions and findings as they happen.",
    "sudo sidelight tail --agent 'codex:*'",
    TAKES_STORE | TAKES_JSON,
    0,
    0,
    entries,
    run,
};
