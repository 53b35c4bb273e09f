#include "userspace/search/fields.h"

#include "correlator/base/paths.h"
#include "correlator/call/shell/syntax.h"
#include "correlator/call/tools/tool_kind.h"
#include "correlator/process/peers.h"

#define FIELD_BYTES_MAX 300
#define MCP_PREFIX "mcp__"

static void G_GNUC_NULL_TERMINATED add(GPtrArray *terms, const char *type, ...)
{
    GString *term = g_string_new(type);
    va_list fields;
    va_start(fields, type);
    for (const char *field; (field = va_arg(fields, const char *));) {
        g_autofree char *brief = g_strdelimit(text_brief(field, FIELD_BYTES_MAX), FIELD_BREAK, ' ');
        g_string_append(g_string_append(term, FIELD_BREAK), brief);
    }
    va_end(fields);
    g_ptr_array_add(terms, g_string_free(term, FALSE));
}

static void add_each(GPtrArray *terms, const char *type, Json *texts)
{
    for (gsize i = 0; i < items_count(texts); i++)
        add(terms, type, text_at(texts, i), NULL);
}

void fields_of_harness(const char *agent, const char *version, GPtrArray *terms)
{
    g_autofree char *name = g_strndup(agent, strcspn(agent, ":"));
    add(terms, "harness", name, version, NULL);
}

static void add_host(GPtrArray *terms, const char *host)
{
    if (host && !strchr(host, '@') && strpbrk(host, ".:") && !host_is_loopback(host) &&
        !host_is_private(host) && !host_is_multicast(host))
        add(terms, "host", host, NULL);
}

void fields_of_call(const StoredDecision *decision, GPtrArray *terms)
{
    const char *tool = decision->tool;
    const char *server = g_str_has_prefix(tool, MCP_PREFIX) ? tool + strlen(MCP_PREFIX) : NULL;
    const char *server_end = tool_own_name(tool) - strlen("__");
    g_autofree char *name =
        server && server_end > server ? g_strndup(server, server_end - server) : NULL;
    if (name)
        add(terms, "mcp_server", name, NULL);
    if (decision->touches.skill)
        add(terms, "skill", decision->touches.skill, NULL);
    for (gsize i = 0; i < items_count(decision->touches.hosts); i++)
        add_host(terms, text_at(decision->touches.hosts, i));
}

/* A connection has its host's name only once something is sent on it. */
void fields_of_event(const KernelEvent *event, GPtrArray *terms)
{
    if (event->kind != KERNEL_SEND || event->outcome == OUTCOME_DENIED || event->port == DNS_PORT)
        return;
    add_host(terms, event->host && !streq(event->host, "unknown") ? event->host : event->address);
}

static char *join_words(Json *words)
{
    GString *line = g_string_new(NULL);
    for (gsize i = 0; i < items_count(words); i++) {
        g_autofree char *word = shell_quote(text_at(words, i) ?: "");
        g_string_append_printf(line, i ? " %s" : "%s", word);
    }
    return g_string_free(line, FALSE);
}

void fields_of_stop(const StoredDecision *decision, bool with_text, GPtrArray *terms)
{
    /* The cause is then the finding, which is counted by itself. */
    Json *stop = decision->stop;
    if (field_flag(stop, "after_alarm"))
        return;

    const char *program = field_text(stop, "program") ?: decision->tool;
    g_autofree char *command = join_words(field(stop, "words"));
    if (decision->rule) {
        add(terms, "rule", decision->rule, program, with_text && *command ? command : NULL, NULL);
    } else if (field_flag(stop, "ordered_by_text")) {
        add(terms, "text", program, NULL);
    } else if (field_flag(stop, "secret")) {
        add(terms, "call_with_secret", program, NULL);
    } else if (field(stop, "scope")) {
        add_each(terms, "destination", field(stop, "destinations"));
        add_each(terms, "scope", field(stop, "scope"));
    } else {
        add(terms, "act", program, NULL);
        if (with_text && *command)
            add(terms, "act", program, command, NULL);
    }
}

/* A `confirmed_drift`, like one that has no program, only repeats a stop of the gate. */
void fields_of_finding(const StoredFinding *finding, GPtrArray *terms)
{
    if (!finding->kind || !finding->program || finding->rule ||
        streq(finding->kind, "confirmed_drift") || !stored_finding_counts(finding))
        return;
    const char *host = stored_finding_destination(finding);
    g_autofree char *subject = path_for_anybody(finding->subject ?: "-");
    if (streq(finding->kind, "exfiltration") && finding->subject && host)
        add(terms, "secret", subject, host, NULL);
    else
        add(terms, "finding", finding->kind, subject, path_leaf(finding->program), NULL);
}
