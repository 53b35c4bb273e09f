#include "userspace/sensor/hints.h"

#include <arpa/inet.h>

#define ENDING_BYTES 8
#define ANY_DEPTH 512

static struct secret_hint hint_of(enum hint_kind kind, const char *text)
{
    gsize length = MIN(strlen(text), HINT_BYTES);
    struct secret_hint hint = {.prefix_bits = 8 * (1 + length), .kind = kind};
    memcpy(hint.text, text, length);
    return hint;
}

static bool is_literal(const char *name)
{
    return *name && *name != '~' && !strchr(name, '*');
}

struct secret_hint hint_for(const char *pattern, guint *depth)
{
    g_auto(GStrv) names = g_strsplit(pattern, "/", -1);
    int leaf = (int)g_strv_length(names) - 1;
    g_autoptr(GString) text = g_string_new(NULL);
    *depth = 0;
    for (int i = leaf; i >= 0 && is_literal(names[i]); i--)
        g_string_append_printf(text, "%s/", names[i]);
    if (text->len == 0)
        g_string_append_len(text, names[leaf], (gssize)strcspn(names[leaf], "*~"));
    if (text->len)
        return hint_of(HINT_LEAF_FIRST, text->str);

    const char *star = strrchr(names[leaf], '*');
    if (star && star[1]) {
        g_autofree char *ending = g_strreverse(g_strdup(star + 1));
        ending[MIN(strlen(ending), ENDING_BYTES)] = '\0';
        return hint_of(HINT_ENDING, ending);
    }
    bool deep = false;
    for (int i = leaf; i >= 0; i--) {
        deep |= strstr(names[i], "**") != NULL;
        if (is_literal(names[i])) {
            *depth = deep ? ANY_DEPTH : leaf - i;
            return hint_of(HINT_FOLDER,
                           g_string_append_c(g_string_assign(text, names[i]), '/')->str);
        }
    }
    return hint_of(HINT_LEAF_FIRST, "");
}

struct secret_hint hint_for_program(const char *name)
{
    g_autofree char *start = g_strndup(name, strcspn(name, "*"));
    struct secret_hint hint = hint_of(HINT_PROGRAM, start);
    if (!streq(start, name))
        return hint;
    hint.prefix_bits = MIN(hint.prefix_bits + 8, 8 * (1 + HINT_BYTES)); /* with its NUL */
    return hint;
}

struct secret_hint hint_for_address(const char *address)
{
    struct secret_hint hint = {.prefix_bits = 8 * (1 + 16), .kind = HINT_ADDRESS};
    inet_pton(strchr(address, ':') ? AF_INET6 : AF_INET, address, hint.text);
    return hint;
}

void hint_add_to_prefilter(const struct secret_hint *hint, guint8 prefilter[PREFILTER_SLOTS])
{
    guint64 start;
    memcpy(&start, hint->text, sizeof start);
    guint length = hint->prefix_bits / 8 - 1;
    prefilter[prefilter_slot(start, length < PREFILTER_LONG ? PREFILTER_SHORT : PREFILTER_LONG)] |=
        1 << hint->kind;
    for (guint slot = 0; length < PREFILTER_SHORT && slot < PREFILTER_SLOTS; slot++)
        prefilter[slot] |= 1 << hint->kind;
}
