#include "correlator/policy/verbs.h"

EMBED_TEXT(verbs_text, "correlator/policy/verbs.txt");

GPtrArray *verbs_list(VerbUse use)
{
    GPtrArray *lines = keyfile_parse(verbs_text, "verbs.txt", NULL);
    const char *own_key = use == VERBS_IN_PROSE ? "in_prose" : "in_tools";
    for (guint i = lines->len; i-- > 0;) {
        KeyLine *line = lines->pdata[i];
        if (!streq(line->key, "anywhere") && !streq(line->key, own_key)) {
            g_ptr_array_remove_index(lines, i);
            continue;
        }

        /* From `[CLASS KIND] anywhere = …` to `[verbs] CLASS += …` or `[verbs] KIND += …`. */
        set_text(&line->key, use == VERBS_IN_PROSE ? line->group : line->name);
        set_text(&line->group, "verbs");
        g_clear_pointer(&line->name, g_free);
        line->adds = true;
    }
    return lines;
}
