#include "userspace/harness/settings/json_edit.h"

#define BYTE_ORDER_MARK "\uFEFF"
#define INDENT "  "

/* Past white space and comments. */
static const char *skip_blanks(const char *at)
{
    for (;;) {
        at += strspn(at, " \t\r\n");
        const char *end = g_str_has_prefix(at, "/*") ? strstr(at + 2, "*/") : NULL;
        if (end)
            at = end + 2;
        else if (g_str_has_prefix(at, "//"))
            at += strcspn(at, "\n");
        else if (g_str_has_prefix(at, BYTE_ORDER_MARK))
            at += strlen(BYTE_ORDER_MARK);
        else
            return at;
    }
}

/* Past the string, the bare word or the single sign at `at`. */
static const char *token_end(const char *at)
{
    if (*at != '"')
        return at + MAX(strcspn(at, " \t\r\n,:[]{}\"/"), *at != '\0');

    for (at++; *at && *at != '"'; at++)
        at += at[0] == '\\' && at[1];
    return at + (*at == '"');
}

static const char *value_end(const char *at)
{
    for (int depth = 0;; at = skip_blanks(at)) {
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        at = token_end(at);
        if (depth <= 0 || !*at)
            return at;
    }
}

/*
 * Plain JSON for the text up to `end`: without comments, and without a comma after a last item. It
 * keeps the lines, for messages.
 */
static GString *without_extras(const char *at, const char *end)
{
    GString *plain = g_string_new(NULL);
    while (at < end) {
        for (const char *token = skip_blanks(at); at < token; at++)
            g_string_append_c(plain, *at == '\n' ? '\n' : ' ');

        const char *after = at < end ? token_end(at) : at;
        char next = *skip_blanks(after);
        if (*at != ',' || (next != ']' && next != '}'))
            g_string_append_len(plain, at, after - at);
        at = after;
    }
    return plain;
}

#define LITERAL "^(true|false|null|-?(0|[1-9][0-9]*)(\\.[0-9]+)?([eE][+-]?[0-9]+)?)$"

/* `before` is the first character of the previous token. */
static bool is_valid_token(const char *token, char before)
{
    if (*token == ',')
        return !strchr("{[,:", before);
    if (strchr("{}[]:\"", *token))
        return true;
    g_autofree char *word = g_strndup(token, token_end(token) - token);
    return g_regex_match_simple(LITERAL, word, G_REGEX_DOLLAR_ENDONLY, 0);
}

/*
 * The editor finds its way through the text by itself, so it must read it as json-c does. json-c
 * also takes single quotes, NaN and the like, and would not see a comma that without_extras() has
 * dropped. No harness reads such a file either.
 */
static bool check_tokens(const char *text, GError **error)
{
    char before = '\0';
    for (const char *at = skip_blanks(text); *at; at = skip_blanks(token_end(at))) {
        if (!is_valid_token(at, before))
            return fail(error, "not JSON: unexpected character at byte %td", at - text + 1);
        before = *at;
    }
    return true;
}

Json *json_edit_parse(const char *text, GError **error)
{
    if (!*skip_blanks(text))
        return json_object_new_object();
    g_autoptr(GString) plain = without_extras(text, text + strlen(text));
    g_autoptr(Json) file = object_parse(plain->str, plain->len, error);
    return file && check_tokens(text, error) ? g_steal_pointer(&file) : NULL;
}

static Json *parse_value(const char *at)
{
    g_autoptr(GString) plain = without_extras(at, value_end(at));
    return json_tokener_parse(plain->str);
}

static void append_indent(GString *out, guint depth)
{
    g_string_append_c(out, '\n');
    for (guint i = 0; i < depth; i++)
        g_string_append(out, INDENT);
}

static void append_value(GString *out, Json *value, guint depth)
{
    int flags = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
    for (const char *at = json_object_to_json_string_ext(value, flags); *at; at++) {
        if (*at == '\n')
            append_indent(out, depth);
        else
            g_string_append_c(out, *at);
    }
}

/* An object or an array while it is being rewritten. */
typedef struct {
    GString *out;
    guint depth;
    gssize last_end;   /* where in `out` its last item so far ends, or -1 */
    gssize last_comma; /* where the comma after that is, or -1 */
} Container;

static void add_item(Container *self, const char *name, Json *value)
{
    if (self->last_end >= 0 && self->last_comma < 0)
        g_string_insert_c(self->out, self->last_end, ',');
    append_indent(self->out, self->depth + 1);
    if (name) {
        g_autoptr(Json) quoted = json_object_new_string(name);
        g_string_append_printf(self->out, "%s: ", object_text(quoted));
    }
    append_value(self->out, value, self->depth + 1);
    self->last_end = (gssize)self->out->len;
    self->last_comma = -1;
}

static void append_edited(GString *out, const char *at, Json *wanted, guint depth);

/* Copies the comments between two items, without the white space that ends them. */
static const char *append_comments(GString *out, const char *at)
{
    const char *end = skip_blanks(at);
    while (end > at && g_ascii_isspace(end[-1]))
        end--;
    g_string_append_len(out, at, end - at);
    return end;
}

/*
 * Whether the item at `value` stays, and if so what it is to become. An object's member is matched
 * by its name. An array's item stays only if it equals the next wanted one; `kept` counts those.
 */
static bool find_counterpart(Json *wanted, const char *name, const char *value, gsize *kept,
                             Json **counterpart)
{
    if (name)
        return json_object_object_get_ex(wanted, name, counterpart);

    g_autoptr(Json) item = parse_value(value);
    *counterpart = item_at(wanted, *kept);
    bool stays = *kept < items_count(wanted) && json_object_equal(item, *counterpart);
    *kept += stays;
    return stays;
}

static void add_new_items(Container *self, Json *before, Json *wanted, gsize kept)
{
    for (gsize i = kept; i < items_count(wanted); i++)
        add_item(self, NULL, item_at(wanted, i));
    if (!json_object_is_type(wanted, json_type_object))
        return;
    json_object_object_foreach (wanted, name, member)
        if (!json_object_object_get_ex(before, name, NULL))
            add_item(self, name, member);
}

static void append_container(GString *out, const char *at, Json *before, Json *wanted, guint depth)
{
    Container self = {out, depth, -1, -1};
    bool is_object = *at == '{';
    bool had_final_comma = false;
    gsize kept = 0;
    g_string_append_c(out, *at++);
    for (const char *item;
         at = append_comments(out, at), !strchr("]}", *(item = skip_blanks(at)));) {
        g_autoptr(Json) name = is_object ? parse_value(item) : NULL;
        const char *value = is_object ? skip_blanks(skip_blanks(token_end(item)) + 1) : item;
        Json *counterpart;
        bool stays =
            find_counterpart(wanted, json_object_get_string(name), value, &kept, &counterpart);
        if (stays) {
            g_string_append_len(out, at, value - at);
            append_edited(out, value, counterpart, depth + 1);
            self.last_end = (gssize)out->len;
            self.last_comma = -1;
        }

        at = value_end(value);
        const char *comma = skip_blanks(at);
        had_final_comma = *comma == ',';
        if (had_final_comma && stays) {
            g_string_append_len(out, at, comma + 1 - at);
            self.last_comma = (gssize)out->len - 1;
        }
        at = had_final_comma ? comma + 1 : at;
    }

    gsize length = out->len;
    add_new_items(&self, before, wanted, kept);
    if (self.last_comma >= 0 && !had_final_comma)
        g_string_erase(out, self.last_comma, 1);
    else if (self.last_comma < 0 && self.last_end >= 0 && had_final_comma)
        g_string_insert_c(out, self.last_end, ',');

    const char *end = skip_blanks(at);
    if (out->len > length && !memchr(at, '\n', end - at))
        append_indent(out, depth);
    else
        g_string_append_len(out, at, end - at);
    g_string_append_c(out, *end);
}

static void append_edited(GString *out, const char *at, Json *wanted, guint depth)
{
    g_autoptr(Json) before = parse_value(at);
    bool is_container =
        (*at == '{' || *at == '[') && json_object_get_type(before) == json_object_get_type(wanted);
    if (json_object_equal(before, wanted))
        g_string_append_len(out, at, value_end(at) - at);
    else if (is_container)
        append_container(out, at, before, wanted, depth);
    else
        append_value(out, wanted, depth);
}

static char *edit(const char *text, Json *wanted)
{
    const char *start = skip_blanks(text);
    GString *out = g_string_new_len(text, start - text);
    if (*start) {
        append_edited(out, start, wanted, 0);
        return g_string_free(g_string_append(out, value_end(start)), FALSE);
    }

    if (out->len && out->str[out->len - 1] != '\n')
        g_string_append_c(out, '\n');
    append_value(out, wanted, 0);
    return g_string_free(g_string_append_c(out, '\n'), FALSE);
}

/* A broken settings file may keep the harness from starting, so the result is read back. */
char *json_edit_apply(const char *text, Json *wanted, GError **error)
{
    g_autofree char *edited = edit(text, wanted);
    g_autoptr(Json) read_back = json_edit_parse(edited, NULL);
    if (json_object_equal(read_back, wanted))
        return g_steal_pointer(&edited);
    fail(error,
         "it can't be edited without changing its meaning; does an object in it repeat a name?");
    return NULL;
}
