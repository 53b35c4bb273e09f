#include "correlator/base/shapes.h"

#include "correlator/base/keyfile.h"

EMBED_TEXT(shapes_text, "correlator/base/credentials.txt");

/* clang-format off */
#define LISTS(X) \
    X(endings) X(whole) X(parts) X(harmless) X(spoken) X(before) X(from_input) X(webhooks) \
    X(forges) X(famous) X(made_up) X(public_tokens) X(public_names) X(requests) X(fillers)
/* clang-format on */

static void add_tokens(Shapes *self, const KeyLine *line)
{
    g_autoptr(GPtrArray) prefixes = list_new();
    keyfile_split(line->value, prefixes);
    EACH (const char, prefix, prefixes) {
        TokenShape *token = g_new(TokenShape, 1);
        *token = (TokenShape){g_strdup(prefix), g_strdup(line->name)};
        g_ptr_array_add(self->tokens, token);
        self->starts_token[(guchar)*prefix] = true;
    }
}

static int longest_first(const void *a, const void *b)
{
    return (int)strlen((*(TokenShape *const *)b)->prefix) -
           (int)strlen((*(TokenShape *const *)a)->prefix);
}

static void note_endings(Shapes *self, const GPtrArray *names)
{
    EACH (const char, name, names) {
        const char *end = name + strlen(name);
        if (end - name >= 3)
            self->ends_name[end[-3] & 31][end[-2] & 31][end[-1] & 31] = true;
    }
}

static void note_starts(Shapes *self, const GPtrArray *phrases)
{
    EACH (const char, phrase, phrases) {
        self->starts_phrase[(guchar)*phrase] = true;
        self->starts_phrase[(guchar)g_ascii_toupper(*phrase)] = true;
    }
}

static void read_shapes(Shapes *self)
{
#define MAKE(name) self->name = list_new();
#define FILL(name)                                                                                 \
    if (streq(line->key, #name))                                                                   \
        keyfile_split(line->value, self->name);

    LISTS(MAKE)
    self->tokens = g_ptr_array_new();
    g_autoptr(GPtrArray) lines = keyfile_parse(shapes_text, "credentials.txt", NULL);
    EACH (const KeyLine, line, lines) {
        LISTS(FILL)
        if (streq(line->key, "prefixes"))
            add_tokens(self, line);
    }

    g_ptr_array_sort(self->tokens, longest_first);
    note_endings(self, self->endings);
    note_endings(self, self->whole);
    note_starts(self, self->before);
}

const Shapes *shapes(void)
{
    static Shapes all;
    static gsize is_read;
    if (g_once_init_enter(&is_read)) { /* NOLINT: GLib's macro */
        read_shapes(&all);
        g_once_init_leave(&is_read, true);
    }
    return &all;
}
