#include "userspace/report/page/page.h"

#include "userspace/report/page/events.h"
#include "userspace/report/page/index.h"
#include "userspace/report/page/steps.h"
#include "userspace/report/report.h"

/*
 * The page should stay within PAGE_BYTES. Every step is on it, and the steps' texts share whatever
 * room the steps themselves and the kernel events leave.
 */
#define PAGE_BYTES ((gsize)27 << 20)
#define EVENT_BYTES ((gsize)8 << 20)
#define FLAGGED_TEXT_BYTES ((gsize)3 << 20)
#define TEXT_BYTES_MIN ((gsize)1 << 20)
#define BYTES_PER_LINE 170

EMBED_TEXT(page_body, "userspace/report/page/body.html");
EMBED_TEXT(page_style, "userspace/report/page/style.css");
EMBED_TEXT(page_dom, "userspace/report/page/dom.js");
EMBED_TEXT(page_data, "userspace/report/page/data.js");
EMBED_TEXT(page_findings, "userspace/report/page/findings.js");
EMBED_TEXT(page_step, "userspace/report/page/step.js");
EMBED_TEXT(page_timeline, "userspace/report/page/timeline.js");
EMBED_TEXT(page_session, "userspace/report/page/session.js");
EMBED_TEXT(page_overview, "userspace/report/page/overview.js");
EMBED_TEXT(page_search, "userspace/report/page/search.js");
EMBED_TEXT(page_main, "userspace/report/page/main.js");

static const char *const scripts[] = {page_dom,      page_data,     page_findings,
                                      page_step,     page_timeline, page_session,
                                      page_overview, page_search,   page_main};

/* Returns a Selection for each session id, with all its runs if it was resumed. */
static GPtrArray *split_by_session(const Selection *selection)
{
    GPtrArray *sessions = g_ptr_array_new_with_free_func((GDestroyNotify)selection_free);
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (const StoredSession, session, selection->sessions) {
        const char *id = session->id;
        const Selection *earlier = g_hash_table_lookup(by_id, id);
        if (earlier) {
            g_ptr_array_add(earlier->sessions, stored_session_ref(session));
            continue;
        }
        g_ptr_array_add(sessions, selection_of_session(selection->store, session));
        g_hash_table_insert(by_id, (char *)id, sessions->pdata[sessions->len - 1]);
    }
    return sessions;
}

static GPtrArray *build_reports(const GPtrArray *sessions, GError **error)
{
    g_autoptr(GPtrArray) reports = g_ptr_array_new_with_free_func((GDestroyNotify)report_free);
    EACH (const Selection, session, sessions) {
        Report *report = report_build(session, error);
        if (!report)
            return NULL;
        g_ptr_array_add(reports, report);
    }
    return g_steal_pointer(&reports);
}

static void begin_data(GString *page, const char *name, guint number)
{
    g_string_append_printf(page, "<script type=application/json id=%s-%u>", name, number);
}

/* Each session may take twice its share of what is left, since most need far less. */
static bool append_events(GString *page, const GPtrArray *sessions, const GPtrArray *reports,
                          GError **error)
{
    gsize end = page->len + EVENT_BYTES;
    for (guint i = 0; i < sessions->len; i++) {
        gsize left = end - MIN(page->len, end);
        begin_data(page, "events", i);
        if (!page_events_append(page, sessions->pdata[i], reports->pdata[i],
                                left / MAX((sessions->len - i) / 2, 1), error))
            return false;
        g_string_append(page, "</script>\n");
    }
    return true;
}

static bool count_line(const Entry *entry, const StoredSession *session, void *count)
{
    ++*(gsize *)count;
    return true;
}

/*
 * Adding a text to the pool may cut earlier ones, so all sessions are read before any is written.
 */
static bool append_steps(GString *page, const Selection *selection, const GPtrArray *sessions,
                         const GPtrArray *reports, GError **error)
{
    gsize lines = 0;
    if (!selection_each(selection, "log", true, count_line, &lines, error))
        return false;

    gsize taken = page->len + FLAGGED_TEXT_BYTES + lines * BYTES_PER_LINE;
    g_autoptr(TextPool) texts = text_pool_new(PAGE_BYTES - MIN(taken, PAGE_BYTES - TEXT_BYTES_MIN));
    g_autoptr(TextPool) flagged_texts = text_pool_new(FLAGGED_TEXT_BYTES);
    g_autoptr(GPtrArray) histories = g_ptr_array_new_with_free_func((GDestroyNotify)history_free);
    for (guint i = 0; i < sessions->len; i++) {
        History *history = history_load(sessions->pdata[i], reports->pdata[i], texts, error);
        if (!history)
            return false;
        history_drop_names(history);
        g_ptr_array_add(histories, history);
    }
    EACH (History, history, histories)
        if (!page_steps_favour_flagged(history, flagged_texts, error))
            return false;

    for (guint i = 0; i < histories->len; i++) {
        begin_data(page, "steps", i);
        page_steps_append(page, histories->pdata[i]);
        g_string_append(page, "</script>\n");
    }
    return true;
}

static bool append_data(GString *page, const Selection *selection, const Report *report,
                        GError **error)
{
    g_string_append(page, "<script type=application/json id=index>");
    if (!selection) {
        page_index_append_fleet(page, report);
        g_string_append(page, "</script>\n");
        return true;
    }

    g_autoptr(GPtrArray) sessions = split_by_session(selection);
    g_autoptr(GPtrArray) reports = build_reports(sessions, error);
    if (!reports || !page_index_append(page, report, sessions, reports, error))
        return false;
    g_string_append(page, "</script>\n");
    return append_events(page, sessions, reports, error) &&
           append_steps(page, selection, sessions, reports, error);
}

char *page_render(const Selection *selection, const Report *report, GError **error)
{
    g_autofree char *nonce = g_uuid_string_random();
    g_autoptr(GString) page = g_string_new(NULL);
    g_string_append_printf(page,
                           "<!doctype html>\n<html lang=en><meta charset=utf-8>\n"
                           "<meta name=viewport content=\"width=device-width\">\n"
                           "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
                           "script-src 'nonce-%s'; style-src 'nonce-%s'\">\n"
                           "<title>Sidelight report</title><style nonce=%s>%s</style>\n%s",
                           nonce, nonce, nonce, page_style, page_body);
    if (!append_data(page, selection, report, error))
        return NULL;

    g_string_append_printf(page, "<script nonce=%s>", nonce);
    for (gsize i = 0; i < G_N_ELEMENTS(scripts); i++)
        g_string_append(page, scripts[i]);
    g_string_append(page, "</script></html>\n");
    return g_string_free(g_steal_pointer(&page), FALSE);
}
