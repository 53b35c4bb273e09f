#include "userspace/report/event_text.h"

#include <sys/wait.h>

#include "correlator/events/kernel_event.h"
#include "correlator/events/log_event.h"
#include "userspace/report/outcome.h"
#include "userspace/report/terminal.h"

#define COMMAND_BYTES 300
#define SUMMARY_BYTES 70

char *event_detail(const StoredEvent *event)
{
    g_autoptr(KernelEvent) parsed = kernel_event_read(event->json);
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
        g_string_append_printf(text, "%s %s", event->protocol ?: "is", peer);
    else if (!parsed->path && parsed->kind != KERNEL_READ && parsed->kind != KERNEL_WRITE)
        g_string_append_printf(text, "%d%s", (int)kernel_event_key_number(parsed),
                               parsed->outside ? ", outside the run" : "");
    else
        g_string_append_printf(text, "%s%s%s", parsed->path ?: "a pipe, socket or terminal",
                               parsed->other ? " -> " : "", parsed->other ?: "");
    if (event->access)
        g_string_append_printf(text, " (%s)", event->access);
    if (parsed->bytes && parsed->address)
        g_string_append_printf(text, ", %" G_GUINT64_FORMAT " B", parsed->bytes);
    if (parsed->received)
        g_string_append_printf(text, ", %" G_GUINT64_FORMAT " B received", parsed->received);
    if (parsed->count > 1)
        g_string_append_printf(text, ", %" G_GUINT64_FORMAT " times", parsed->count);
    if (parsed->outcome != OUTCOME_DONE)
        g_string_append_printf(text, ", %s", event->outcome);
    if (parsed->cut)
        g_string_append(text, ", cut");
    return g_string_free(text, FALSE);
}

static const char *join_mark(const StoredEvent *event)
{
    if (event->ambiguous)
        return "?";
    return streq(event->join, "time") ? "~" : " ";
}

static Tint decision_tint(DecisionKind kind)
{
    if (kind == DECISION_ALLOW)
        return TINT_DIM;
    return kind == DECISION_APPROVAL ? TINT_YELLOW : TINT_RED;
}

void event_show(const StoredEvent *event)
{
    g_autofree char *time = clock_text(event->time, true);
    g_autofree char *detail = event_detail(event);
    const char *action = short_step_id(event->action);
    show("%s %7" G_GINT64_FORMAT "  %-10s%s %-11s %s\n", time, event->pid, action ?: "-",
         join_mark(event), event->kind, detail);
}

void decision_show(const StoredDecision *decision, const char *session)
{
    bool allowed = decision->kind == DECISION_ALLOW;
    g_autofree char *summary = text_brief(decision->summary ?: "", SUMMARY_BYTES);
    if (session)
        show("%-12s ", session);
    show("%-8s ", short_step_id(decision->id));
    show_tint(decision_tint(decision->kind));
    show("%-11s", call_outcome_names[decision->outcome]);
    show_tint(TINT_END);
    if (decision->tool)
        show("  drift %.2f  anomaly %.2f  rules alone: %s  %s: %s\n", decision->drift,
             decision->anomaly, decision_in_words(decision->rules_alone), decision->tool, summary);
    else
        show("  %s%s%s\n", decision->event, *summary ? ": " : "", summary);
    Json *reasons = decision->reasons;
    for (gsize i = 0; !allowed && i < items_count(reasons); i++)
        show("    %s\n", text_at(reasons, i));
}
