#include "userspace/watch/undo_words.h"

#include "correlator/base/log.h"
#include "correlator/base/paths.h"

#define NAMES_SHOWN 5

static void append_files(GString *text, const char *home, Json *reply, const char *list,
                         const char *detail)
{
    g_autofree char *counter = g_strconcat(list, "_count", NULL);
    gint64 count = field_int(reply, counter);
    g_string_append_printf(text, "%" G_GINT64_FORMAT " file%s", count, plural(count));
    for (gsize i = 0; i < MIN(items_count(field(reply, list)), NAMES_SHOWN); i++) {
        Json *file = item_at(field(reply, list), i);
        g_autofree char *path = path_for_display(field_text(file, "path") ?: "", home);
        g_string_append_printf(text, "%s%s (%s)", i ? ", " : ": ", path, field_text(file, detail));
    }
    g_string_append(text, count > NAMES_SHOWN ? " and more." : ".");
}

char *undo_words(const char *session, const char *home, Json *reply)
{
    if (field(reply, "error"))
        return g_strconcat("Sidelight could not undo that: ", field_text(reply, "error"), ".",
                           NULL);
    if (field_int(reply, "restored_count") + field_int(reply, "left_count") == 0)
        return g_strdup("Sidelight found nothing to put back: the call is undone already, or its "
                        "copies are too old.");

    GString *text = g_string_new("Sidelight took the call back, in ");
    append_files(text, home, reply, "restored", "change");
    if (field_int(reply, "left_count") > 0) {
        g_string_append(text, " It left ");
        append_files(text, home, reply, "left", "why");
        g_string_append(text, " `sidelight undo --force` also takes back what has changed since.");
    }
    if (field(reply, "id"))
        g_string_append_printf(text, " To reverse this: sidelight undo %s %s", session,
                               field_text(reply, "id"));
    return g_string_free(text, FALSE);
}
