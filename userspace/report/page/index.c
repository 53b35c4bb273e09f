#include "userspace/report/page/index.h"

#include "correlator/policy/policy.h"
#include "userspace/report/purpose.h"
#include "userspace/report/terminal.h"
#include "userspace/report/wording.h"

static void copy_members(Json *to, Json *from, const char *names)
{
    json_object_object_foreach (from, name, value)
        if (value && is_one_of(name, names))
            json_put(to, name, json_object_get(value));
}

/* Takes over `text`. */
static void put_made(Json *to, const char *name, char *text)
{
    json_put_text(to, name, text);
    g_free(text);
}

static void add_sentences(Json *shown, Json *finding)
{
    Json *evidence = json_put(shown, "evidence", json_object_new_array());
    for (gsize i = 0; i < items_count(field(finding, "evidence")); i++) {
        Json *piece = item_at(field(finding, "evidence"), i);
        Json *line = json_push(evidence, json_object_new_object());
        copy_members(line, piece, "ts action");
        put_made(line, "text", evidence_sentence(piece, field_text(finding, "action")));
    }

    Json *triage = json_put(shown, "triage", json_object_new_array());
    for (gsize i = 0; i < items_count(field(finding, "triage")); i++) {
        Json *record = item_at(field(finding, "triage"), i);
        Json *line = json_push(triage, json_object_new_object());
        copy_members(line, record, "ts");
        put_made(line, "text", triage_sentence(record));
    }
}

static void add_findings(Json *to, Json *findings)
{
    for (gsize i = 0; i < items_count(findings); i++) {
        Json *finding = item_at(findings, i);
        Json *shown = json_push(to, json_object_new_object());
        copy_members(shown, finding,
                     "id confidence state ts session host action also next said rule reason count "
                     "container pod");
        json_put_text(shown, "summary",
                      field_text(finding, "summary") ?: field_text(finding, "title"));
        put_made(shown, "title", finding_title(finding));
        add_sentences(shown, finding);
        if (!field(finding, "cause"))
            continue;

        Json *cause = json_put(shown, "cause", json_object_new_object());
        copy_members(cause, field(finding, "cause"), "id trust excerpt planted");
        json_put_text(cause, "origin", cause_origin(field(finding, "cause")));
    }
}

static void add_verdict(Json *to, Json *report)
{
    json_put_copy(to, "verdict", report, "verdict");
    put_made(to, "headline", report_headline(report));
    put_made(to, "extent", report_extent(report));
    json_put_copy(to, "gaps", field(report, "coverage"), "gap_details");
    json_put_copy(to, "notes", field(report, "coverage"), "notes");
}

static Json *index_new(Json *report)
{
    Json *index = json_object_new_object();
    add_verdict(index, report);
    Json *findings = json_put(index, "findings", json_object_new_array());
    add_findings(findings, field(report, "findings"));
    add_findings(findings, field(report, "suppressed"));
    json_put(index, "sessions", json_object_new_array());
    return index;
}

static Json *add_session(Json *index, Json *about)
{
    Json *shown = json_push(field(index, "sessions"), json_object_new_object());
    copy_members(shown, about, "id agent started host folder task verdict headline extent");
    put_made(shown, "name", short_id(field_text(about, "id") ?: ""));
    return shown;
}

/* That of the latest run. */
static bool add_threshold(Json *index, const Selection *last, GError **error)
{
    g_autoptr(Json) run = NULL;
    if (!store_first(last->store,
                     (Query){field_int(item_at(last->sessions, 0), "run"), WHOLE_RUN, "run"}, &run,
                     error))
        return false;

    g_autoptr(Policy) policy = policy_new(field_text(run, "policy"), "policy", NULL);
    if (policy)
        json_put_score(index, "threshold", policy->gate.threshold);
    return true;
}

Json *page_index_new(Json *report, const GPtrArray *sessions, const GPtrArray *reports,
                     GError **error)
{
    g_autoptr(Json) index = index_new(report);
    for (guint i = 0; i < sessions->len; i++) {
        const Selection *session = sessions->pdata[i];
        Json *shown = add_session(index, item_at(field(reports->pdata[i], "sessions"), 0));
        add_verdict(shown, reports->pdata[i]);
        json_put_int(shown, "runs", (gint64)items_count(session->sessions));
        if (!purpose_add(shown, session->store, item_at(session->sessions, 0), error))
            return NULL;
    }
    return add_threshold(index, sessions->pdata[sessions->len - 1], error) ? g_steal_pointer(&index)
                                                                           : NULL;
}

Json *page_index_of_fleet(Json *report)
{
    Json *index = index_new(report);
    json_put_copy(index, "hosts", report, "hosts");
    for (gsize i = 0; i < items_count(field(report, "sessions")); i++) {
        Json *session = item_at(field(report, "sessions"), i);
        json_put_copy(add_session(index, session), "gaps", session, "gap_details");
    }
    return index;
}
