#include "userspace/report/page_steps.h"

#include "userspace/report/history.h"
#include "userspace/report/page_json.h"

/* The page looks for a call's excerpt in the text. For a call with none, it shows the start. */
#define QUOTED_TEXT_BYTES 32768
#define PLAIN_TEXT_BYTES 4096

/* Flagged calls have a share of their own, so that no number of others crowds their causes out. */
#define FLAGGED_SHARE_BYTES (3 << 20)
#define OTHER_SHARE_BYTES (2 << 20)
#define TEXT_BYTES_PAST_SHARE 80

/* Those of Step in timeline.js. */
static const char *const shown_members[] = {"event", "id",      "ts",     "source", "decision",
                                            "tool",  "summary", "cause",  "trust",  "excerpt",
                                            "drift", "anomaly", "reasons"};

typedef struct {
    GString *page;
    gssize flagged_share, other_share; /* the bytes that are left of each */
} Writer;

/* What the calls that an input caused need of its text. */
typedef struct {
    bool quoted, flagged;
} Need;

static bool is_flagged(const History *history, Json *decision)
{
    return !streq(field_text(decision, "decision"), "ALLOW") ||
           history_findings_of(history, field_text(decision, "id"));
}

static void note_need(GHashTable *needs, const History *history, const Step *step, Json *decision)
{
    const Step *cause = history_origin(history, step);
    if (!cause)
        return;
    if (!g_hash_table_contains(needs, cause))
        g_hash_table_insert(needs, (void *)cause, g_new0(Need, 1));

    Need *need = g_hash_table_lookup(needs, cause);
    need->quoted |= field(decision, "excerpt") != NULL;
    need->flagged |= is_flagged(history, decision);
}

static void append_step(GString *page, Json *step)
{
    g_autoptr(Json) shown = json_object_new_object();
    for (gsize i = 0; i < G_N_ELEMENTS(shown_members); i++)
        json_put_copy(shown, shown_members[i], step, shown_members[i]);
    page_json_push(page, shown);
}

static bool append_text(Writer *self, const History *history, const Step *input, const Need *need,
                        GError **error)
{
    g_autofree char *whole = history_read_text(history, input, error);
    if (!whole)
        return false;

    gssize *share = need->flagged ? &self->flagged_share : &self->other_share;
    gsize most = need->quoted ? QUOTED_TEXT_BYTES : PLAIN_TEXT_BYTES;
    if (*share <= 0)
        most = TEXT_BYTES_PAST_SHARE;
    g_autofree char *text = text_brief(whole, most);

    g_autoptr(Json) shown = json_object_new_object();
    json_put_text(shown, "id", input->id);
    json_put_text(shown, "text", text);
    if (strlen(text) > most && g_str_has_suffix(text, "…"))
        json_put_flag(shown, "cut", true);

    gsize before = self->page->len;
    page_json_push(self->page, shown);
    *share -= (gssize)(self->page->len - before);
    return true;
}

static bool append_session(Writer *self, const History *history, GError **error)
{
    GString *page = self->page;
    g_autoptr(Json) id = json_object_new_string(history->session);
    g_string_append(page, "{\"id\":");
    page_json_append(page, id);

    g_autoptr(GHashTable) needs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_string_append(page, ",\"steps\":[");
    EACH (const Step, step, history->steps) {
        g_autoptr(Json) description = step_describe(step);
        append_step(page, description);
        if (step->is_decision)
            note_need(needs, history, step, description);
    }

    g_string_append(page, "],\"texts\":[");
    EACH (const Step, step, history->steps) {
        const Need *need = g_hash_table_lookup(needs, step);
        if (need && !append_text(self, history, step, need, error))
            return false;
    }
    g_string_append(page, "]}");
    return true;
}

bool page_steps_append(GString *page, const Selection *selection, Json *report, GError **error)
{
    Writer writer = {page, FLAGGED_SHARE_BYTES, OTHER_SHARE_BYTES};
    g_string_append_c(page, '[');
    for (gsize i = 0; i < items_count(selection->sessions); i++) {
        if (i > 0)
            g_string_append_c(page, ',');
        g_autoptr(Selection) one =
            selection_of_session(selection->store, item_at(selection->sessions, i));
        g_autoptr(History) history = history_load(one, report, error);
        if (!history || !append_session(&writer, history, error))
            return false;
    }
    g_string_append_c(page, ']');
    return true;
}
