/* What the response to a line tells the model and the user, besides the decision. */
#include "userspace/requests/hidden_values.h"
#include "userspace/requests/hook_request_private.h"
#include "userspace/watch/file_protection.h"
#include "userspace/watch/hold_answers.h"
#include "userspace/watch/notices.h"
#include "userspace/watch/saving.h"

/* For both the model and the user, before whatever else they are told. */
static void add_notice(HookRequest *self, const char *text)
{
    g_autofree char *notice = self->notice;
    g_autofree char *warning = self->warning;
    self->notice = g_strjoin("\n", text, notice, NULL);
    self->warning = g_strjoin("\n", text, warning, NULL);
}

void hook_request_update_guard(HookRequest *self, Run *run, const Answer *answer, Json *line)
{
    hold_answers_update_guard(run, answer->session);
    hold_answers_exempt_harness(run, self->incoming->peer->pid);
    file_protection_update(run, answer->session);
    g_autofree char *undone = answer->to_undo ? saving_undo(run, answer->to_undo) : NULL;
    saving_after_line(run, answer->session, line);
    LogEvent event = log_event_read(line);
    bool is_turn = event.kind == LOG_INPUT && event.input.source == SOURCE_USER_TURN;
    if (is_turn)
        sensor_reader_renew_guard(run_worker(run)->sensor, run_tree(run));

    bool model_reads_next = is_turn || (event.kind == LOG_INPUT && event.action);
    bool reply_has_room = !g_ptr_array_find(self->added, line, NULL) && self->reply.out->len == 0;
    if (model_reads_next && reply_has_room)
        notices_take(run, answer->session, &self->notice, &self->warning);
    if (undone || (answer->hint && reply_has_room && !self->warning))
        add_notice(self, undone ?: answer->hint);
    g_autofree char *uncovered =
        model_reads_next && reply_has_room && !self->warning ? saving_take_notes(run) : NULL;
    if (uncovered)
        add_notice(self, uncovered);
}

/* A redacted line with no mark in it shows that the result holds no value. */
void hook_request_hide_values(HookRequest *self, Run *run, const Session *session, Json *line)
{
    Json *payload = self->incoming->payload;
    if (!field(line, "action") || self->reply.out->len > 0 || self->observing ||
        !strstr(field_text(line, "text") ?: "", REDACTED_PREFIX))
        return;

    Json *result =
        self->harness->replaceable_result ? self->harness->replaceable_result(payload) : NULL;
    g_autofree char *text = result ? NULL : hidden_values_report(run, session, payload);
    if (text)
        add_notice(self, text);
    self->result = result ? hidden_values_hide(run, session, result, &text) : NULL;
    if (!self->result)
        return;
    g_autofree char *before = self->notice;
    self->notice = g_strjoin("\n", text, before, NULL);
}
