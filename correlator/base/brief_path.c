#include "correlator/base/brief_path.h"

#include <limits.h>

#define NAME_BYTES 72
#define ELLIPSIS "…"

char *text_brief_keeping_name(const char *text, gsize most)
{
    g_autofree char *brief = text_brief(text, most);
    g_autofree char *longer = text_brief(text, most + PATH_MAX);
    if (streq(brief, longer))
        return g_steal_pointer(&brief);

    const char *cut = longer + strlen(brief) - strlen(ELLIPSIS);
    const char *end = strchrnul(cut, ' ');
    const char *name = end;
    while (name > longer && name[-1] != ' ' && (name[-1] != '/' || name == end))
        name--;
    bool is_path = name > longer && name[-1] == '/';
    if (!is_path || end - name > NAME_BYTES)
        return g_steal_pointer(&brief);

    const char *more = *end ? " " ELLIPSIS : "";
    if (name <= cut)
        return g_strdup_printf("%.*s%s", (int)(end - longer), longer, more);
    return g_strdup_printf("%s/%.*s%s", brief, (int)(end - name), name, more);
}
