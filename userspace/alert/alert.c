#include "userspace/alert/alert.h"

#include "correlator/base/brief_path.h"
#include "correlator/base/log.h"
#include "correlator/base/members.h"
#include "correlator/call/shell/syntax.h"
#include "correlator/events/log_event.h"
#include "userspace/report/gaps.h"
#include "userspace/report/terminal.h"
#include "userspace/store/records/finding.h"

#define MEMBER_BYTES 300
#define GAP_KIND "gap"

static const Member members[] = {
    MEMBER(AlertFacts, kind, MEMBER_TEXT),
    MEMBER(AlertFacts, session, MEMBER_TEXT),
    MEMBER(AlertFacts, agent, MEMBER_TEXT),
    MEMBER(AlertFacts, host, MEMBER_TEXT),
    MEMBER(AlertFacts, subject, MEMBER_TEXT),
    MEMBER(AlertFacts, destination, MEMBER_TEXT),
    MEMBER(AlertFacts, gap, MEMBER_TEXT),
    MEMBER(AlertFacts, detail, MEMBER_TEXT),
    MEMBER(AlertFacts, prevented, MEMBER_FLAG),
    MEMBER(AlertFacts, repeats, MEMBER_INT64),
    {0},
};

AlertFacts alert_read(Json *alert)
{
    AlertFacts self = {confidence_named(field_text(alert, "confidence"))};
    members_read(members, alert, &self);
    return self;
}

static void put_brief(Json *alert, const char *name, const char *text)
{
    g_autofree char *brief = text ? text_brief_keeping_name(text, MEMBER_BYTES) : NULL;
    g_autofree char *visible = brief ? text_visible(brief) : NULL;
    if (visible)
        json_put_text(alert, name, visible);
}

static Json *alert_new(const Session *session, const char *kind, Confidence confidence)
{
    const Context *context = session_context(session);
    Json *alert = json_object_new_object();
    json_put_text(alert, "kind", kind);
    json_put_text(alert, "confidence", confidence_names[confidence]);
    put_brief(alert, "host", context->host);
    put_brief(alert, "user", context->user);
    put_brief(alert, "agent", session_agent(session));
    put_brief(alert, "session", session_id(session));
    return alert;
}

Json *alert_of_finding(const Session *session, Json *description)
{
    g_autoptr(StoredFinding) finding = stored_finding_new(description);
    Json *alert = alert_new(session, finding->kind, finding->confidence);
    put_brief(alert, "id", finding->id);
    json_put_time(alert, "ts", finding->time);
    put_brief(alert, "action", finding->action);
    put_brief(alert, "subject", finding->subject);
    put_brief(alert, "program", finding->program);
    put_brief(alert, "container", finding->container);
    put_brief(alert, "pod", finding->pod);
    put_brief(alert, "destination", stored_finding_destination(finding));
    json_put_flag(alert, "prevented", finding->prevented);
    return alert;
}

Json *alert_of_gap(const Session *session, const char *name, const char *detail, Micros time)
{
    Json *alert = alert_new(session, GAP_KIND, CONFIDENCE_DEGRADED);
    json_put_time(alert, "ts", time);
    put_brief(alert, "gap", name);
    put_brief(alert, "detail", detail);
    json_put_text(alert, "next", gap_advice(name));
    return alert;
}

bool alert_reaches(Json *alert, const Alert *receiver)
{
    Confidence least = receiver ? CONFIDENCE_LOW + receiver->level : CONFIDENCE_DEGRADED;
    return alert_read(alert).confidence >= least;
}

/* A fault of the host is a gap in every session, so a gap's key leaves the session out. */
char *alert_key(Json *alert)
{
    AlertFacts facts = alert_read(alert);
    if (facts.gap)
        return g_strconcat(GAP_KIND " ", facts.gap, NULL);
    return g_strdup_printf("%s %s %d %s\n%s\n%s", facts.kind, confidence_names[facts.confidence],
                           facts.prevented, facts.session, facts.subject ?: "",
                           facts.destination ?: "");
}

/*
 * For chat, a value goes into a code span, where @here is no mention. Slack reads <!channel> and
 * <URL> as markup even there, so those characters are escaped too.
 */
static void append_quoted(GString *text, const char *before, const char *value, bool for_chat)
{
    if (!value)
        return;
    g_autoptr(GString) quoted = g_string_new(value);
    if (for_chat) {
        g_string_replace(quoted, "&", "&amp;", 0);
        g_string_replace(quoted, "<", "&lt;", 0);
        g_string_replace(quoted, ">", "&gt;", 0);
        g_string_replace(quoted, "`", "'", 0);
    }
    g_string_append_printf(text, for_chat ? "%s`%s`" : "%s%s", before, quoted->str);
}

char *alert_text(Json *alert, bool for_chat)
{
    AlertFacts facts = alert_read(alert);
    GString *text = g_string_new(for_chat ? "Sidelight: " : NULL);
    if (facts.gap)
        g_string_append_printf(text, "gap %s", facts.gap);
    else
        g_string_append_printf(text, "%s %s%s", confidence_names[facts.confidence], facts.kind,
                               facts.prevented ? " (prevented)" : "");
    append_quoted(text, ": ", facts.subject ?: facts.detail, for_chat);
    append_quoted(text, " to ", facts.destination, for_chat);
    append_quoted(text, ", by ", facts.agent, for_chat);
    append_quoted(text, " on ", facts.host, for_chat);
    if (facts.repeats)
        g_string_append_printf(text, ", and %" G_GINT64_FORMAT " more like it", facts.repeats);

    g_autofree char *id = short_id(facts.session ?: "");
    g_autofree char *word = shell_quote(id);
    g_autofree char *command = g_strconcat("sudo sidelight report ", word, NULL);
    append_quoted(text, ". See: ", command, for_chat);
    return g_string_free(text, FALSE);
}
