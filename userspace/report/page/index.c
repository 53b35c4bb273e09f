#include "userspace/report/page/index.h"

#include "correlator/events/run_info.h"
#include "correlator/policy/policy.h"
#include "userspace/report/page/json.h"
#include "userspace/report/phrases.h"
#include "userspace/report/summary.h"
#include "userspace/report/terminal.h"

static void copy_members(Json *to, Json *from, const char *names)
{
    if (!json_object_is_type(from, json_type_object))
        return;
    json_object_object_foreach (from, name, value)
        if (value && is_one_of(name, names))
            json_put(to, name, json_object_get(value));
}

/* Takes over `text`. */
static void put_owned_text(Json *to, const char *name, char *text)
{
    json_put_text(to, name, text);
    g_free(text);
}

static void add_sentences(Json *shown, const StoredFinding *finding)
{
    Json *evidence = json_put(shown, "evidence", json_object_new_array());
    EACH (const StoredEvidence, piece, finding->evidence) {
        Json *line = json_push(evidence, json_object_new_object());
        copy_members(line, piece->json, "ts action");
        put_owned_text(line, "text", evidence_sentence(piece, finding->action));
    }

    Json *triage = json_put(shown, "triage", json_object_new_array());
    EACH (const TriageRecord, record, finding->triage) {
        Json *line = json_push(triage, json_object_new_object());
        json_put_time(line, "ts", record->time);
        put_owned_text(line, "text", triage_sentence(record));
    }
}

static void add_findings(Json *to, const GPtrArray *findings)
{
    EACH (const StoredFinding, finding, findings) {
        Json *shown = json_push(to, json_object_new_object());
        copy_members(shown, finding->json,
                     "id confidence state ts session host action also next said rule reason count "
                     "container pod");
        json_put_text(shown, "summary", stored_finding_message(finding));
        put_owned_text(shown, "title", finding_title(finding));
        add_sentences(shown, finding);
        if (!finding->cause.id)
            continue;

        Json *cause = json_put(shown, "cause", json_object_new_object());
        copy_members(cause, finding->cause.json, "id trust excerpt planted");
        json_put_text(cause, "origin", cause_origin(&finding->cause));
    }
}

static void add_verdict(Json *to, const Report *report)
{
    json_put_text(to, "verdict", verdict_names[report->verdict]);
    put_owned_text(to, "headline", report_headline(report));
    put_owned_text(to, "extent", report_extent(report));
    json_put(to, "gaps", report_gaps_to_json(report->coverage.gaps));
    if (!report->fleet.hosts)
        json_put_texts(to, "notes", report->coverage.notes);
}

static Json *index_new(const Report *report)
{
    Json *index = json_object_new_object();
    add_verdict(index, report);
    Json *findings = json_put(index, "findings", json_object_new_array());
    add_findings(findings, report->findings);
    add_findings(findings, report->suppressed);
    json_put(index, "sessions", json_object_new_array());
    return index;
}

static Json *describe_session(Json *about)
{
    Json *shown = json_object_new_object();
    copy_members(shown, about, "id agent started host folder task verdict headline extent");
    put_owned_text(shown, "name", short_id(field_text(about, "id") ?: ""));
    return shown;
}

/* Appends the gate's drift threshold, from the policy of the latest run. */
static bool append_threshold(GString *page, const Selection *last, GError **error)
{
    const StoredSession *session = last->sessions->pdata[0];
    g_autoptr(Json) run = NULL;
    if (!store_first(last->store, (Query){session->run, WHOLE_RUN, "run"}, &run, error))
        return false;

    g_autoptr(Policy) policy = policy_new(run_info_read(run).policy, "policy", NULL);
    if (!policy)
        return true;

    g_autoptr(Json) holder = json_object_new_object();
    json_put_score(holder, "threshold", policy->gate.threshold);
    g_string_append_printf(page, ",\"threshold\":%s", object_text(field(holder, "threshold")));
    return true;
}

static bool push_session(GString *page, const Selection *session, const Report *report,
                         GError **error)
{
    const StoredSession *first = session->sessions->pdata[0];
    g_auto(Purpose) purpose = {0};
    if (!purpose_read(&purpose, session->store, first, error))
        return false;

    g_autoptr(Json) about = report_session_to_json(first);
    g_autoptr(Json) shown = describe_session(about);
    add_verdict(shown, report);
    json_put_int(shown, "runs", session->sessions->len);
    purpose_put(&purpose, shown);
    page_json_push(page, shown);
    return true;
}

/* The sessions are written one by one, because as objects they take ten times their text. */
bool page_index_append(GString *page, const Report *report, const GPtrArray *sessions,
                       const GPtrArray *reports, GError **error)
{
    g_autoptr(Json) index = index_new(report);
    page_json_append(page, index);
    /* The index ends with its empty array of sessions, which is opened again. */
    g_string_truncate(page, page->len - strlen("]}"));
    for (guint i = 0; i < sessions->len; i++)
        if (!push_session(page, sessions->pdata[i], reports->pdata[i], error))
            return false;
    g_string_append_c(page, ']');

    if (!append_threshold(page, sessions->pdata[sessions->len - 1], error))
        return false;
    g_string_append_c(page, '}');
    return true;
}

void page_index_append_fleet(GString *page, const Report *report)
{
    g_autoptr(Json) index = index_new(report);
    json_put(index, "hosts", json_object_get(report->fleet.hosts));
    for (gsize i = 0; i < items_count(report->fleet.sessions); i++) {
        Json *session = item_at(report->fleet.sessions, i);
        Json *shown = json_push(field(index, "sessions"), describe_session(session));
        json_put_copy(shown, "gaps", session, "gap_details");
    }
    page_json_append(page, index);
}
