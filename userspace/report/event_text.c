#include "userspace/report/event_text.h"

#include <sys/wait.h>

#include "correlator/events/kernel_event.h"
#include "correlator/events/log_event.h"
#include "userspace/report/outcome.h"
#include "userspace/report/terminal.h"

#define COMMAND_BYTES 300
#define SUMMARY_BYTES 70

void event_present(Json *event, const char *session)
{
    json_put_time(event, "ts", field_int(event, "ts"));
    json_put_text(event, "session", session);
    if (!field(event, "action"))
        json_put(event, "action", NULL);
    if (!field(event, "count"))
        json_put_int(event, "count", 1);
    if (field(event, "started"))
        json_put_time(event, "started", field_int(event, "started"));
    if (field(event, "changed"))
        json_put_time(event, "changed", field_int(event, "changed"));
}

char *event_detail(Json *event)
{
    g_autoptr(KernelEvent) parsed = kernel_event_read(event);
    GString *text = g_string_new(NULL);
    if (!parsed)
        return g_string_free(text, FALSE);
    g_autofree char *peer = parsed->address ? kernel_event_peer(parsed) : NULL;
    g_autofree char *line = parsed->argv ? g_strjoinv(" ", parsed->argv) : NULL;
    g_autofree char *command = line ? text_brief(line, COMMAND_BYTES) : NULL;
    int status = (int)parsed->status;
    if (parsed->kind == KERNEL_FORK)
        g_string_append_printf(text, parsed->parent ? "child of %u" : "first process",
                               parsed->parent);
    else if (parsed->kind == KERNEL_EXIT)
        g_string_append_printf(text, WIFEXITED(status) ? "status %d" : "signal %d",
                               WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    else if (command)
        g_string_append_printf(text, "%s: %s", parsed->path, command);
    else if (peer)
        g_string_append_printf(text, "%s %s", field_text(event, "protocol") ?: "is", peer);
    else if (!parsed->path && parsed->kind != KERNEL_READ && parsed->kind != KERNEL_WRITE)
        g_string_append_printf(text, "%d%s", (int)kernel_event_key_number(parsed),
                               parsed->outside ? ", outside the run" : "");
    else
        g_string_append_printf(text, "%s%s%s", parsed->path ?: "a pipe, socket or terminal",
                               parsed->other ? " -> " : "", parsed->other ?: "");
    if (field(event, "access"))
        g_string_append_printf(text, " (%s)", field_text(event, "access"));
    if (parsed->bytes && parsed->address)
        g_string_append_printf(text, ", %s B", field_text(event, "bytes"));
    if (parsed->received)
        g_string_append_printf(text, ", %s B received", field_text(event, "received"));
    if (parsed->count > 1)
        g_string_append_printf(text, ", %s times", field_text(event, "count"));
    if (parsed->outcome != OUTCOME_DONE)
        g_string_append_printf(text, ", %s", field_text(event, "outcome"));
    if (parsed->cut)
        g_string_append(text, ", cut");
    return g_string_free(text, FALSE);
}

static const char *join_mark(Json *event)
{
    if (field_flag(event, "ambiguous"))
        return "?";
    return streq(field_text(event, "join"), "time") ? "~" : " ";
}

static Tint decision_tint(const char *decision_name)
{
    if (streq(decision_name, "ALLOW"))
        return TINT_DIM;
    return streq(decision_name, "REQUIRE_FRESH_APPROVAL") ? TINT_YELLOW : TINT_RED;
}

void event_show(Json *event)
{
    g_autofree char *time = clock_text(field_time(event, "ts"), true);
    g_autofree char *detail = event_detail(event);
    const char *action = short_step_id(field_text(event, "action"));
    show("%s %7s  %-10s%s %-11s %s\n", time, field_text(event, "pid"), action ?: "-",
         join_mark(event), field_text(event, "kind"), detail);
}

void decision_show(Json *decision, const char *session)
{
    const char *decision_name = field_text(decision, "decision");
    bool allowed = streq(decision_name, "ALLOW");
    g_autofree char *summary = text_brief(field_text(decision, "summary") ?: "", SUMMARY_BYTES);
    if (session)
        show("%-12s ", session);
    show("%-8s ", short_step_id(field_text(decision, "id")));
    show_tint(decision_tint(decision_name));
    show("%-11s", call_outcome_names[call_outcome_of(decision)]);
    show_tint(TINT_END);
    if (field(decision, "tool"))
        show("  drift %.2f  anomaly %.2f  rules alone: %s  %s: %s\n",
             field_number(decision, "drift"), field_number(decision, "anomaly"),
             decision_in_words(field_text(decision, "rules_alone")), field_text(decision, "tool"),
             summary);
    else
        show("  %s%s%s\n", field_text(decision, "event"), *summary ? ": " : "", summary);
    Json *reasons = field(decision, "reasons");
    for (gsize i = 0; !allowed && i < items_count(reasons); i++)
        show("    %s\n", json_object_get_string(item_at(reasons, i)));
}
