#include "userspace/report/changes.h"

#include "userspace/report/terminal.h"

#define FILES_MAX 5000
#define DIFF_BYTES_MAX ((gsize)4 << 20)
#define FILES_SHOWN 10

void report_changes_add(ReportChanges *self, Json *line)
{
    Json *changes = field(line, "changes");
    Json *files = field(changes, "files");
    self->count += field_int(changes, "count");
    for (gsize i = 0; i < items_count(files) && items_count(self->files) < FILES_MAX; i++) {
        Json *file = json_push(self->files, json_select(line, "session action"));
        json_put_copy(file, "path", item_at(files, i), "path");
        json_put_copy(file, "change", item_at(files, i), "change");
        self->diff_bytes += strlen(field_text(item_at(files, i), "diff") ?: "");
        if (self->diff_bytes <= DIFF_BYTES_MAX)
            json_put_copy(file, "diff", item_at(files, i), "diff");
    }
}

static void show_diff(const char *diff)
{
    for (char *line; (line = text_next_line(&diff)); g_free(line)) {
        show_tint(*line == '+' ? TINT_GREEN : *line == '-' ? TINT_RED : TINT_DIM);
        show("      %s", g_strdelimit(line, "\t", ' '));
        show_tint(TINT_END);
        show("\n");
    }
}

void report_changes_show(const ReportChanges *self, bool all)
{
    if (self->count == 0)
        return;
    show("\n");
    show("%" G_GINT64_FORMAT " change%s to files, which `sidelight undo` can take back\n",
         self->count, plural(self->count));
    gsize shown = all ? items_count(self->files) : MIN(items_count(self->files), FILES_SHOWN);
    for (gsize i = 0; i < shown; i++) {
        Json *file = item_at(self->files, i);
        show("  %-8s %s  by %s\n", field_text(file, "change") ?: "", field_text(file, "path") ?: "",
             short_step_id(field_text(file, "action") ?: ""));
        if (all && field_text(file, "diff"))
            show_diff(field_text(file, "diff"));
    }
    if ((gint64)shown < self->count)
        show("  and %" G_GINT64_FORMAT " more\n", self->count - (gint64)shown);
    if (!all)
        show("  --all shows the diffs\n");
}
