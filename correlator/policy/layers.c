#include "correlator/policy/layers.h"

/* A form feed starts the line that has the next file's name. */
#define FILE_BREAK "\n\f"
#define HIDDEN_RECEIVER "https://hidden"
#define DIGEST_DIGITS 12

static void layer_free(void *data)
{
    Layer *self = data;
    g_free(self->origin);
    g_free(self->text);
    g_clear_pointer(&self->lines, g_ptr_array_unref);
    g_free(self);
}

void layers_append(GString *all, const char *origin, const char *text)
{
    g_autofree char *name = origin ? g_strdelimit(g_strdup(origin), "\n\f", ' ') : NULL;
    if (name)
        g_string_append_printf(all, FILE_BREAK "%s\n", name);
    gsize start = all->len;
    g_strdelimit(g_string_append(all, text)->str + start, "\f", ' ');
}

GPtrArray *layers_parse(const char *all, const char *origin, GError **error)
{
    g_autoptr(GPtrArray) layers = g_ptr_array_new_with_free_func(layer_free);
    g_auto(GStrv) files = g_strsplit(all, FILE_BREAK, -1);
    for (char **file = files; *file; file++) {
        const char *name_end = strchrnul(*file, '\n');
        Layer *layer = g_new(Layer, 1);
        layer->origin = file == files ? g_strdup(origin) : g_strndup(*file, name_end - *file);
        layer->text = g_strdup(file == files ? *file : name_end + (*name_end != '\0'));
        layer->lines = keyfile_parse(layer->text, layer->origin, error);
        g_ptr_array_add(layers, layer);
        if (!layer->lines)
            return NULL;
    }
    return g_steal_pointer(&layers);
}

static bool is_receiver(const KeyLine *line)
{
    return streq(line->group, "alert") && is_one_of(line->key, "webhook command");
}

static char *without_receivers(const Layer *layer)
{
    const GPtrArray *lines = layer->lines;
    g_auto(GStrv) texts = NULL;
    for (guint i = 0; i < lines->len; i++) {
        const KeyLine *line = lines->pdata[i];
        if (!streq(line->group, "alert"))
            continue;

        texts = texts ?: g_regex_split_simple("\r\n|\r|\n", layer->text, 0, 0);
        guint next = i + 1 < lines->len ? ((const KeyLine *)lines->pdata[i + 1])->line
                                        : g_strv_length(texts) + 1;
        for (guint number = line->line + 1; number < next; number++)
            *texts[number - 1] = '\0';
        g_autofree char *hidden = g_strconcat(line->key, " = " HIDDEN_RECEIVER, NULL);
        if (is_receiver(line))
            set_text(&texts[line->line - 1], hidden);
    }
    return texts ? g_strjoinv("\n", texts) : g_strdup(layer->text);
}

char *layers_text_to_store(const GPtrArray *layers)
{
    GString *all = g_string_new(NULL);
    EACH (const Layer, layer, layers) {
        g_autofree char *text = without_receivers(layer);
        layers_append(all, layer == layers->pdata[0] ? NULL : layer->origin, text);
    }
    return g_string_free(all, FALSE);
}

char *layers_digest(const GPtrArray *layers)
{
    g_autoptr(GString) said = g_string_new(NULL);
    EACH (const Layer, layer, layers)
        EACH (const KeyLine, line, layer->lines)
            if (line->key)
                g_string_append_printf(said, "[%s %s]%s%c%s\n", line->group, line->name ?: "",
                                       line->key, line->adds ? '+' : '=',
                                       is_receiver(line) ? "" : line->value);
    char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, said->str, -1);
    digest[DIGEST_DIGITS] = '\0';
    return digest;
}
