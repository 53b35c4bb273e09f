#include "userspace/alert/alert.h"

#include "correlator/base/log.h"
#include "correlator/call/shell/syntax.h"
#include "correlator/events/log_event.h"
#include "userspace/report/finding.h"
#include "userspace/report/gaps.h"
#include "userspace/report/terminal.h"

#define MEMBER_BYTES 300
#define GAP_KIND "gap"

static void put_brief(Json *alert, const char *name, const char *text)
{
    g_autofree char *brief = text ? text_brief(text, MEMBER_BYTES) : NULL;
    g_autofree char *visible = brief ? text_visible(brief) : NULL;
    if (visible)
        json_put_text(alert, name, visible);
}

static Json *alert_new(const Session *session, const char *kind, const char *confidence)
{
    const Context *context = session_context(session);
    Json *alert = json_object_new_object();
    json_put_text(alert, "kind", kind);
    json_put_text(alert, "confidence", confidence);
    put_brief(alert, "host", context->host);
    put_brief(alert, "user", context->user);
    put_brief(alert, "agent", session_agent(session));
    put_brief(alert, "session", session_id(session));
    return alert;
}

Json *alert_of_finding(const Session *session, Json *finding)
{
    static const char *const members[] = {"id",      "ts",        "action", "subject",
                                          "program", "container", "pod"};
    Json *alert =
        alert_new(session, field_text(finding, "kind"), field_text(finding, "confidence"));
    for (gsize i = 0; i < G_N_ELEMENTS(members); i++)
        put_brief(alert, members[i], field_text(finding, members[i]));
    put_brief(alert, "destination", finding_destination(finding));
    json_put_flag(alert, "prevented", field_flag(finding, "prevented"));
    return alert;
}

Json *alert_of_gap(const Session *session, const char *name, const char *detail, Micros time)
{
    Json *alert = alert_new(session, GAP_KIND, "degraded");
    json_put_time(alert, "ts", time);
    put_brief(alert, "gap", name);
    put_brief(alert, "detail", detail);
    json_put_text(alert, "next", gap_advice(name));
    return alert;
}

bool alert_reaches(Json *alert, const Alert *receiver)
{
    AlertLevel least = ALERT_DEGRADED;
    if (receiver)
        least = receiver->level == ALERT_UNSET ? ALERT_MEDIUM : receiver->level;
    return name_index(alert_level_names, field_text(alert, "confidence")) >= (int)least;
}

/* One fault of the host is a gap in every session, so those are folded across sessions. */
char *alert_key(Json *alert)
{
    if (field(alert, "gap"))
        return g_strconcat(GAP_KIND " ", field_text(alert, "gap"), NULL);
    return g_strdup_printf("%s %s %d %s\n%s\n%s", field_text(alert, "kind"),
                           field_text(alert, "confidence"), field_flag(alert, "prevented"),
                           field_text(alert, "session"), field_text(alert, "subject") ?: "",
                           field_text(alert, "destination") ?: "");
}

/* Slack takes <!channel> and <URL> for markup even in code, and its like take @here only outside
 * it. */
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
    GString *text = g_string_new(for_chat ? "Sidelight: " : NULL);
    if (field(alert, "gap"))
        g_string_append_printf(text, "gap %s", field_text(alert, "gap"));
    else
        g_string_append_printf(text, "%s %s%s", field_text(alert, "confidence"),
                               field_text(alert, "kind"),
                               field_flag(alert, "prevented") ? " (prevented)" : "");
    append_quoted(text, ": ", field_text(alert, "subject") ?: field_text(alert, "detail"),
                  for_chat);
    append_quoted(text, " to ", field_text(alert, "destination"), for_chat);
    append_quoted(text, ", by ", field_text(alert, "agent"), for_chat);
    append_quoted(text, " on ", field_text(alert, "host"), for_chat);
    if (field_int(alert, "repeats"))
        g_string_append_printf(text, ", and %s more like it", field_text(alert, "repeats"));

    g_autofree char *id = short_id(field_text(alert, "session") ?: "");
    g_autofree char *word = shell_quote(id);
    g_autofree char *command = g_strconcat("sudo sidelight report ", word, NULL);
    append_quoted(text, ". See: ", command, for_chat);
    return g_string_free(text, FALSE);
}
