#include "correlator/protect/opened_marks.h"

#include "correlator/session/session.h"

static struct mark window(const OpenedSurroundings *around, Micros from, Micros until)
{
    return (struct mark){.from = from - around->clock_offset,
                         until == G_MAXINT64 ? until : until - around->clock_offset};
}

static void open_path(GArray *marks, const char *path, struct mark when)
{
    Mark both[] = {{ROOT_OPENED, g_strdup(path), .mark = when},
                   {ROOT_OPENED_NEAR, g_path_get_dirname(path), .mark = when}};
    g_array_append_vals(marks, both, G_N_ELEMENTS(both));
}

static void open_subject(GArray *marks, enum mark_root root, guint64 subject, struct mark when)
{
    g_array_append_vals(marks, &(Mark){root, NULL, subject, when}, 1);
}

/* Returns whether the call may still start a process. */
static bool add_call(GArray *marks, const OpenedSurroundings *around, const Opening *opening)
{
    if (action_was_denied(opening->action))
        return false;
    Micros end = opening_end(opening);
    struct mark when = window(around, opening->action->opened, end);
    EACH (const char, path, opening->paths)
        open_path(marks, path, when);
    EACH (const char, path, opening->destinations)
        g_array_append_vals(marks, &(Mark){ROOT_DESTINATIONS, g_strdup(path), .mark = when}, 1);
    for (guint64 right = 1; right <= opening->rights; right <<= 1)
        if (opening->rights & right)
            open_subject(marks, ROOT_RIGHTS, right, when);
    return end > around->now;
}

/* Returns whether one is still in force. */
static bool add_lifted(GArray *marks, const Context *context, const OpenedSurroundings *around)
{
    bool any = false;
    Micros valid = (Micros)(context->policy->approval.valid_seconds * SECOND);
    const Refusal *refusal;
    for (guint i = refusals_count(around->refusals);
         i > 0 && (refusal = refusals_at(around->refusals, i - 1)); i--) {
        Micros until = refusal->allowed_until;
        if (until < around->now || !streq(refusal->subject, FILE_SUBJECT))
            continue;
        open_path(marks, refusal->place, window(around, until - valid, until));
        any = true;
    }
    return any;
}

/*
 * A harness's child that is no call's own, such as an MCP server or a shell that stays open, may
 * do the work of any call. So may what it started before its first hook, which is the branch 0.
 */
static void add_helpers(GArray *marks, const OpenedSurroundings *around)
{
    const struct mark always = {.from = 1, G_MAXINT64};
    open_subject(marks, ROOT_HELPERS, 0, always);
    g_autoptr(GArray) pids = processes_older(around->processes, G_MAXINT64);
    for (guint i = 0; i < pids->len; i++) {
        const Process *process = processes_find(around->processes, g_array_index(pids, guint32, i));
        bool is_helper = process->parent && process->parent->is_harness_process &&
                         !process->skips_ancestors && !process->is_action_root &&
                         !process->image->hook && !process->image->lone_shell;
        if (is_helper)
            open_subject(marks, ROOT_HELPERS, process->started - around->clock_offset, always);
    }
}

void marks_add_opened(GArray *marks, const Context *context, const OpenedSurroundings *around)
{
    bool is_any_open = add_lifted(marks, context, around);
    EACH (const Opening, opening, around->openings)
        is_any_open |= add_call(marks, around, opening);
    if (is_any_open)
        add_helpers(marks, around);
}
