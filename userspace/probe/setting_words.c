#include "userspace/probe/setting_words.h"

#define SEPARATORS " \t\r,[]{}="
#define QUOTES "\"'"

typedef struct {
    char *section, *key;
    SettingVisitor *visit;
    void *data;
} Scan;

/* Returns the word at `*at` and moves past it. A colon that ends a bare word is left unread. */
static char *take_word(const char **at)
{
    const char *start = *at;
    if (strchr(QUOTES, *start)) {
        const char *end = strchrnul(start + 1, *start);
        *at = end + (*end != '\0');
        return g_strndup(start + 1, end - start - 1);
    }

    gsize length = strcspn(start, SEPARATORS QUOTES);
    length -= length > 1 && start[length - 1] == ':';
    *at = start + length;
    return g_strndup(start, length);
}

static bool is_comment(const char *at)
{
    return *at == '#' || *at == ';' || g_str_has_prefix(at, "//");
}

static void scan_line(Scan *self, const char *line)
{
    const char *at = line + strspn(line, " \t");
    if (*at == '[') {
        at += strspn(at, "[");
        g_free(self->section);
        self->section = g_strndup(at, strcspn(at, "]"));
        set_text(&self->key, "");
        return;
    }

    bool has_template = strstr(line, "${") || strstr(line, "{{");
    for (bool starts_line = true;; starts_line = false) {
        at += strspn(at, SEPARATORS ":");
        if (!*at || is_comment(at))
            return;

        g_autofree char *word = take_word(&at);
        at += strspn(at, " \t");
        bool is_key = *at == ':' || *at == '=';
        if (is_key)
            set_text(&self->key, word);
        if (!has_template)
            self->visit(&(SettingWord){self->section, self->key, word, is_key, starts_line},
                        self->data);
    }
}

void setting_words_each(const char *text, SettingVisitor *visit, void *data)
{
    Scan self = {g_strdup(""), g_strdup(""), visit, data};
    while (*text) {
        g_autofree char *line = text_next_line(&text);
        scan_line(&self, line);
    }
    g_free(self.section);
    g_free(self.key);
}
