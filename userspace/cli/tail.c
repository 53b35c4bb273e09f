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
static void show_item(Json *item, GHashTable *shown, bool json)
{
    Json *body = field(item, "body");
    Json *session = field(item, "session");
    bool finding = streq(field_text(item, "kind"), "finding");
    if (!session || !body || field(body, "merged_into") || field(body, "rule") ||
        streq(field_text(body, "confidence"), "low") || !filter_takes_session(&filter, session) ||
        !filter_takes(&filter, body))
        return;
    if (finding &&
        !g_hash_table_add(shown, g_strjoin(" ", field_text(body, "id"), field_text(body, "kind"),
                                           field_text(body, "confidence"), NULL)))
        return;
    g_autofree char *id = short_id(field_text(session, "id"));
    g_autofree char *time = clock_text(field_int(item, "time"), false);
    g_autofree char *label = g_strjoin(" ", time, id, NULL);
    json_object_object_del(body, "touches");
    if (finding)
        json_put_text(body, "event", "finding");
    if (json)
        show_json(body);
    else if (finding)
        finding_show(body, NULL);
    else
        decision_show(body, label);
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
        g_autoptr(Json) items = feed_next(store, KINDS, &cursor, error);
        if (!items || (once && items_count(items) == 0))
            break;
        for (gsize i = 0; i < items_count(items); i++)
            show_item(item_at(items, i), shown, call->json);
        if (items_count(items) == 0)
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
