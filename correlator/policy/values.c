#include "correlator/policy/values.h"

#include "correlator/base/paths.h"
#include "correlator/policy/mistakes.h"

#define LINE_WIDTH 100
#define ALTERNATIVES_MAX 256

static const char *const flag_names[] = {"false", "true", "no", "yes", "off", "on", NULL};

static bool read_number(const PolicyKey *key, const char *text, double *place, GError **error)
{
    char *end;
    double number = g_ascii_strtod(text, &end);
    if (end == text || *end || !(number >= key->least && number <= key->most))
        return fail(error, "\"%s\" is \"%s\", expected a number from %g to %g", key->name, text,
                    key->least, key->most);
    *place = number;
    return true;
}

static bool read_choice(const PolicyKey *key, const char *text, void *place, GError **error)
{
    const char *const *choices = key->type == VALUE_FLAG ? flag_names : key->choices;
    int index = name_index(choices, text);
    if (index < 0) {
        g_autofree char *known = g_strjoinv(", ", (char **)choices);
        return fail(error, "\"%s\" is \"%s\", expected one of %s", key->name, text, known);
    }

    if (key->type == VALUE_FLAG)
        *(bool *)place = index % 2;
    else
        *(int *)place = index;
    return true;
}

/* A list while a line is being added to it. */
typedef struct {
    const PolicyKey *key;
    bool built_in;
    const GPtrArray *before;
    GPtrArray *items;
} ListUpdate;

static void add_path(const ListUpdate *update, const char *item)
{
    g_autofree char *path = path_resolve(item, NULL, NULL);
    g_autofree char *below = g_strconcat(path, streq(path, "/") ? "**" : "/**", NULL);
    if (g_str_has_suffix(item, "/")) {
        list_add_once(update->items, below, G_MAXUINT);
        return;
    }

    /*
     * The correlator does no I/O, so it can't tell a file from a folder. A user's path therefore
     * matches both itself and all below it.
     */
    bool repeats_a_file = list_has(update->before, path) && !list_has(update->before, below);
    bool may_be_folder = update->key->type == VALUE_PLACES && !update->built_in &&
                         !repeats_a_file && !strchr(path_leaf(path), '*');
    list_add_once(update->items, path, G_MAXUINT);
    if (may_be_folder)
        list_add_once(update->items, below, G_MAXUINT);
}

static bool add_item(const ListUpdate *update, const char *item, GError **error)
{
    ValueType type = update->key->type;
    const char *mistake = update->built_in ? NULL : mistake_in_item(type, item);
    if (mistake)
        return fail(error, "\"%s\" can't hold %s: %s", update->key->name, item, mistake);

    if (type == VALUE_PATHS || type == VALUE_PLACES)
        add_path(update, item);
    else if (type == VALUE_HOSTS && looks_like_mailbox(item))
        g_ptr_array_add(update->items, g_ascii_strdown(item, -1));
    else if (type == VALUE_HOSTS)
        g_ptr_array_add(update->items, host_of(item));
    else
        g_ptr_array_add(update->items, g_strdup(item));
    return true;
}

static char *without_quotes(const char *text)
{
    gsize length = strlen(text);
    bool quoted =
        length >= 2 && strchr("\"'", *text) && strchr(text + 1, *text) == text + length - 1;
    return quoted ? g_strndup(text + 1, length - 2) : g_strdup(text);
}

static void split_phrases(const char *text, GPtrArray *items)
{
    g_auto(GStrv) phrases = g_strsplit(text, ",", -1);
    for (char **phrase = phrases; *phrase; phrase++)
        if (*g_strstrip(*phrase))
            g_ptr_array_add(items, without_quotes(*phrase));
}

static bool add_items(const ListUpdate *update, const char *text, GError **error)
{
    g_autoptr(GPtrArray) items = list_new();
    (update->key->type == VALUE_PHRASES ? split_phrases : keyfile_split)(text, items);
    EACH (const char, item, items) {
        g_autoptr(GPtrArray) alternatives = list_new();
        if (!expand_braces(item, alternatives, ALTERNATIVES_MAX))
            return fail(error, "%s stands for more than %d items", item, ALTERNATIVES_MAX);
        EACH (char, alternative, alternatives)
            if (!add_item(update, alternative, error))
                return false;
    }
    return true;
}

/* The list changes only if all of the line is right. */
static bool read_list(const PolicyKey *key, const KeyLine *line, bool built_in, GPtrArray *list,
                      GError **error)
{
    const char *mistake = built_in ? NULL : mistake_in_list(key->type, line);
    if (mistake)
        return fail(error, "\"%s\" can't hold %s: %s", key->name, line->long_value, mistake);

    g_autoptr(GPtrArray) items = list_new();
    if (!add_items(&(ListUpdate){key, built_in, list, items}, line->value, error))
        return false;
    if (!line->adds)
        g_ptr_array_set_size(list, 0);
    g_ptr_array_extend_and_steal(list, g_steal_pointer(&items));
    return true;
}

static bool read_text(const PolicyKey *key, const KeyLine *line, char **place, GError **error)
{
    /* After a closing quote, a # starts a comment whatever follows it. */
    g_autofree char *text = without_quotes(line->value);
    if (key->type != VALUE_WORD && streq(text, line->value))
        set_text(&text, line->long_value);

    const char *mistake = mistake_in_text(key->type, text);
    if (mistake)
        return fail(error, "\"%s\" can't be %s: %s", key->name, text, mistake);
    set_text(place, text);
    return true;
}

bool policy_value_read(const PolicyKey *key, const KeyLine *line, bool built_in, void *place,
                       GError **error)
{
    if (value_is_list(key->type))
        return read_list(key, line, built_in, *(GPtrArray **)place, error);
    if (line->adds)
        return fail(error, "\"%s\" is no list, so += can't add to it", key->name);
    if (value_is_text(key->type))
        return read_text(key, line, place, error);

    g_autofree char *text = without_quotes(line->value);
    if (key->type == VALUE_NUMBER)
        return read_number(key, text, place, error);
    return read_choice(key, text, place, error);
}

static void write_list(ValueType type, const GPtrArray *list, gsize line_start, GString *out)
{
    for (guint i = 0; i < list->len; i++) {
        const char *item = list->pdata[i];
        if (out->len - line_start + strlen(item) + 3 > LINE_WIDTH) {
            line_start = out->len + 1;
            g_string_append(out, "\n   ");
        }

        if (type == VALUE_PHRASES)
            g_string_append_printf(out, i + 1 < list->len ? " %s," : " %s", item);
        else
            g_string_append_printf(out, strpbrk(item, " ,;#=") ? " \"%s\"" : " %s", item);
    }
}

void policy_value_write(const PolicyKey *key, const void *place, GString *out)
{
    gsize line_start = out->len;
    g_string_append_printf(out, "%s =", key->name);
    if (key->type == VALUE_NUMBER) {
        g_string_append_printf(out, " %.10g", *(const double *)place);
    } else if (key->type == VALUE_FLAG) {
        g_string_append_printf(out, " %s", flag_names[*(const bool *)place]);
    } else if (key->type == VALUE_CHOICE) {
        g_string_append_printf(out, " %s", key->choices[*(const int *)place]);
    } else if (value_is_list(key->type)) {
        write_list(key->type, *(GPtrArray *const *)place, line_start, out);
    } else if (**(char *const *)place) {
        const char *text = *(char *const *)place;
        g_string_append_printf(out, strstr(text, "# ") ? " \"%s\"" : " %s", text);
    }
    g_string_append_c(out, '\n');
}
