#include "userspace/report/page.h"

#include "correlator/policy/policy.h"
#include "userspace/report/page_events.h"
#include "userspace/report/page_json.h"
#include "userspace/report/page_steps.h"

/* Every call is on the page. Kernel events get what is left of this, and never less than their
 * least. */
#define PAGE_BYTES ((gsize)27 << 20)
#define EVENT_BYTES_MIN ((gsize)8 << 20)

EMBED_TEXT(page_body, "userspace/report/page/body.html");
EMBED_TEXT(page_style, "userspace/report/page/style.css");
EMBED_TEXT(page_timeline, "userspace/report/page/timeline.js");
EMBED_TEXT(page_script, "userspace/report/page/page.js");

/* Those of Verdict in page.js. */
static const char *const shown_members[] = {"verdict", "findings", "sessions", "coverage"};

static bool take_policy_text(const Entry *entry, Json *session, void *text)
{
    g_autoptr(Json) run = entry_object(entry);
    set_text(text, field_text(run, "policy"));
    return true;
}

/* That of the latest run. */
static bool add_threshold(Json *summary, const Selection *selection, GError **error)
{
    g_autofree char *text = NULL;
    if (!selection_each(selection, "run", false, take_policy_text, &text, error))
        return false;

    g_autoptr(Policy) policy = policy_new(text, "policy", NULL);
    if (policy)
        json_put_score(summary, "threshold", policy->gate.threshold);
    return true;
}

/* The array that page.js begins by reading. */
static bool append_data(GString *page, const Selection *selection, Json *report, GError **error)
{
    g_autoptr(Json) summary = json_object_new_object();
    for (gsize i = 0; i < G_N_ELEMENTS(shown_members); i++)
        json_put_copy(summary, shown_members[i], report, shown_members[i]);
    if (!add_threshold(summary, selection, error))
        return false;
    g_string_append_c(page, '[');
    page_json_append(page, summary);

    g_string_append_c(page, ',');
    if (!page_steps_append(page, selection, report, error))
        return false;

    g_string_append_c(page, ',');
    gsize room = PAGE_BYTES - MIN(page->len, PAGE_BYTES - EVENT_BYTES_MIN);
    if (!page_events_append(page, selection, room, error))
        return false;
    g_string_append_c(page, ']');
    return true;
}

char *page_render(const Selection *selection, Json *report, GError **error)
{
    g_autofree char *nonce = g_uuid_string_random();
    g_autoptr(GString) page = g_string_new(NULL);
    g_string_append_printf(page,
                           "<!doctype html>\n<html lang=en><meta charset=utf-8><meta name=viewport "
                           "content=\"width=device-width\">\n"
                           "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
                           "script-src 'nonce-%s'; style-src 'nonce-%s'\">\n"
                           "<title>Sidelight report</title><style nonce=%s>%s</style>\n%s<script "
                           "type=application/json id=data>",
                           nonce, nonce, nonce, page_style, page_body);
    if (!append_data(page, selection, report, error))
        return NULL;
    g_string_append_printf(page, "</script>\n<script nonce=%s>%s%s</script></html>\n", nonce,
                           page_timeline, page_script);
    return g_string_free(g_steal_pointer(&page), FALSE);
}
