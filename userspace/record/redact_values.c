/* Redacts JSON values and command lines, where a name or an option may show what a value is. */
#include "userspace/record/redact_private.h"

#define LABEL_BYTES_MAX 64
#define OPTION_WORDS_MAX 64
#define ID_MEMBERS "event session id ts action cause source tool type provenance cwd agent " STAMP

/* `is_named` says that the member's name, or a label beside it, calls the value a credential. */
static void redact_string(Redactor *self, Json *value, bool is_named, Scrutiny scrutiny)
{
    gsize length = json_object_get_string_len(value);
    const char *text = json_object_get_string(value);
    /* A NUL would hide all that follows it from every reader of C strings. */
    if (strlen(text) < length) {
        g_autofree char *whole = g_memdup2(text, length + 1);
        for (gsize i = 0; i < length; i++)
            whole[i] = (char)(whole[i] ?: ' ');
        json_object_set_string(value, whole);
        text = json_object_get_string(value);
    }

    g_autofree char *redacted = redact_with(self, text, scrutiny);
    if (!redacted && is_named && *text && !strchr(text, '\n') &&
        !g_str_has_prefix(text, REDACTED_PREFIX))
        redacted = redact_span(self, text, (Span){text, text + length});
    if (redacted)
        json_object_set_string(value, redacted);
}

/* As in {"name": "DB_PASSWORD", …} or {"selector": "#password", …}. */
static bool has_label_of_credential(Json *object)
{
    json_object_object_foreach (object, name, member) {
        const char *label = is_one_of(name, "value Value text") ? NULL : field_text(object, name);
        if (!member || !label || strnlen(label, LABEL_BYTES_MAX) == LABEL_BYTES_MAX)
            continue;
        for (gsize length; *label; label += MAX(length, 1))
            if (is_credential_name(label, length = credential_word_length(label)))
                return true;
    }
    return false;
}

static void redact_value(Redactor *self, Json *value, bool is_named, Scrutiny scrutiny);

static void redact_members(Redactor *self, Json *object, Scrutiny scrutiny)
{
    json_object_object_foreach (object, name, member) {
        bool is_named = is_credential_name(name, strlen(name)) ||
                        (is_one_of(name, "value Value text") && has_label_of_credential(object));
        const char *digits =
            json_object_is_type(member, json_type_int) ? json_object_get_string(member) : "";
        if (is_named && strlen(digits) >= 4)
            member = json_put(object, name, json_object_new_string(digits));
        redact_value(self, member, is_named, scrutiny);
    }
}

static void redact_value(Redactor *self, Json *value, bool is_named, Scrutiny scrutiny)
{
    if (json_object_is_type(value, json_type_string))
        redact_string(self, value, is_named, scrutiny);
    else if (json_object_is_type(value, json_type_object))
        redact_members(self, value, scrutiny);
    for (gsize i = 0; i < items_count(value); i++)
        redact_value(self, item_at(value, i), is_named, scrutiny);
}

void redact_line(Redactor *self, Json *line, Exposure exposure)
{
    json_object_object_foreach (line, name, member)
        if (!is_one_of(name, ID_MEMBERS))
            redact_value(self, member, is_credential_name(name, strlen(name)),
                         (Scrutiny){exposure});
}

void redact_settings(Redactor *self, Json *value, bool is_command)
{
    Scrutiny scrutiny = {is_command ? EXPOSURE_NONE : EXPOSURE_PROJECT, .is_secret_setting = true};
    redact_value(self, value, false, scrutiny);
}

/* Wrappers such as sudo may stand before the program. */
static void redact_password_options(Redactor *self, char **argv)
{
    for (char **program = argv; self->password_options && *program; program++) {
        const char *name = strrchr(*program, '/') ? strrchr(*program, '/') + 1 : *program;
        const GPtrArray *rows = password_options_of(self->password_options, name, strlen(name));
        if (!rows)
            continue;

        g_autoptr(GArray) words = g_array_new(FALSE, FALSE, sizeof(Span));
        g_autoptr(GArray) passwords = g_array_new(FALSE, FALSE, sizeof(Span));
        for (char **word = program + 1; *word && words->len < OPTION_WORDS_MAX; word++)
            g_array_append_val(words, ((Span){*word, *word + strlen(*word)}));
        password_options_find(rows, words, passwords);

        for (guint i = 0; i < words->len; i++) {
            g_autofree char *marked = NULL;
            Span word = g_array_index(words, Span, i);
            for (guint j = 0; j < passwords->len && !marked; j++) {
                Span password = g_array_index(passwords, Span, j);
                if (password.start >= word.start && password.end <= word.end)
                    marked = redact_span(self, program[i + 1], password);
            }
            if (marked)
                set_text(&program[i + 1], marked);
        }
    }
}

void redact_argv(Redactor *self, char **argv)
{
    const char separator[] = {WORD_BREAK, '\0'};
    redact_password_options(self, argv);
    for (char **word = argv; *word; word++) {
        /* An option or a name, and its value, are two words. */
        const char *before = word > argv && !strpbrk(word[-1], " =\n\x1f") ? word[-1] : "";
        bool is_pair = *before == '-' || is_credential_name(before, strlen(before));
        g_autofree char *pair = is_pair ? g_strconcat(before, separator, *word, NULL) : NULL;
        g_autofree char *redacted =
            redact_with(self, pair ?: *word, (Scrutiny){.tries_parts = true});
        const char *word_break = redacted && pair ? strchr(redacted, WORD_BREAK) : NULL;
        if (redacted)
            set_text(word, word_break ? word_break + 1 : redacted);
    }
}
