/* Finds the credentials in one text, word by word, and replaces each by its mark. */
#include "correlator/base/normalise.h"
#include "userspace/record/redact_private.h"

#define TOKEN_BYTES_MIN 20
#define WORD_PARTS_MAX 6
#define BLOB_BYTES_MIN 24
#define ENCODINGS_DEEP 2

/* One text being redacted. */
typedef struct {
    Redactor *redactor;
    Scrutiny scrutiny;
    GString *out; /* NULL until the first credential */
    const char *text, *copied;
    const char *clean_until;               /* no encoded credential starts before this */
    const char *sure_until, *likely_until; /* see Sighting */

    /* The passwords of the command at hand, as Span, and the program that was last looked at. */
    GArray *passwords;
    const GPtrArray *program;
    const char *command_end;

    /* The unquoted value that the word at hand is part of. Many words share one, as in a:b:c. */
    const char *value_end;
    GPtrArray *known_tails; /* the starts of its suffixes that are known values, last first */

    const char *end;
    Span anchored; /* the next known value that has an anchor; its start is NULL if there is none */
} Pass;

static bool is_plain_word(const char *text, gsize length)
{
    for (gsize i = 0; i < length; i++)
        if (!g_ascii_islower(text[i]) && !(i == 0 && g_ascii_isupper(*text)))
            return false;
    return length < 2 * (gsize)REMEMBERED_BYTES_MIN;
}

/*
 * Whether the text is only a server's address, such as http://localhost:5173. That is not
 * remembered as a secret, since the sensor records it anyway.
 */
static bool is_bare_address(const char *text, gsize length)
{
    const char *scheme_end = memmem(text, length, "://", strlen("://"));
    const char *host = scheme_end ? scheme_end + strlen("://") : NULL;
    const char *end = text + length - (length > 0 && text[length - 1] == '/');
    while (host && host < end && strchr(G_CSET_a_2_z G_CSET_DIGITS ".-:", *host))
        host++;
    return host && host >= end;
}

static const char *replace(Pass *pass, Span span)
{
    Redactor *self = pass->redactor;
    g_autofree char *hash = redactor_digits_for(self, span.start, span.end - span.start);
    pass->out = pass->out ?: g_string_new(NULL);
    g_string_append_len(pass->out, pass->copied, span.start - pass->copied);
    const Chooser *chooser = pass->scrutiny.chooser;
    g_string_append_printf(pass->out, "%s%.*s]", chooser ? chooser->prefix : REDACTED_PREFIX,
                           REDACTED_DIGITS, hash);
    if (chooser)
        return pass->copied = span.end;

    /* A key's lines are remembered one by one, since that is how they may come back. */
    for (const char *line = span.start; line < span.end; line++) {
        const char *end = memchr(line, '\n', span.end - line) ?: span.end;
        if (!is_plain_word(line, end - line) && !is_bare_address(line, end - line) && *line != '-')
            redactor_remember(self, line, end - line);
        line = end;
    }
    return pass->copied = span.end;
}

/* Base64 or hex, perhaps over several lines, that holds a credential. */
static Span encoded_at(Pass *pass, const char *text)
{
    gsize line = text_base64_span(text);
    pass->clean_until = text + line;
    if (line < BLOB_BYTES_MIN || pass->scrutiny.depth >= ENCODINGS_DEEP)
        return (Span){0};
    g_autoptr(GString) joined = g_string_new_len(text, (gssize)line);
    const char *end = text + line;
    for (gsize next = line; next == line && line % 4 == 0 && *end == '\n';
         end += next + (next > 0)) {
        next = text_base64_span(end + 1);
        g_string_append_len(joined, end + 1, (gssize)next);
    }
    pass->clean_until = end;
    g_autofree char *decoded = text_decode(joined->str, joined->len);
    g_autofree char *redacted = decoded ? redact_with(pass->redactor, decoded,
                                                      (Scrutiny){.depth = pass->scrutiny.depth + 1,
                                                                 .chooser = pass->scrutiny.chooser})
                                        : NULL;
    return redacted ? (Span){text, end + strspn(end, "=")} : (Span){0};
}

static bool may_start_value(const char *text, const char *at)
{
    return at == text || strchr(" \n\t\x1f\"'=:@", at[-1]);
}

static void find_known_tails(Pass *pass, const char *text, const char *word)
{
    const Redactor *self = pass->redactor;
    guint64 hash = self->scope;
    for (const char *at = pass->value_end; at-- > word;) {
        hash = fingerprint_add(hash, *at);
        if (pass->value_end - at < KNOWN_VALUE_BYTES_MIN || !may_start_value(text, at) ||
            !g_hash_table_contains(self->remembered, GSIZE_TO_POINTER(hash)))
            continue;
        pass->known_tails = pass->known_tails ?: g_ptr_array_new();
        g_ptr_array_add(pass->known_tails, (char *)at);
    }
}

/*
 * Finds the end of the value that the word is in. This is done once for each value, however many
 * words it has.
 */
static void enter_value(Pass *pass, const char *text, const char *word)
{
    if (word < pass->value_end)
        return;
    pass->value_end = word + credential_value_length(word, G_MAXSIZE);
    if (pass->redactor->remembers)
        find_known_tails(pass, text, word);
}

/*
 * The value of NAME=value, where `sign` points at the =. If the setting is a whole line, the value
 * may have spaces.
 */
static Span setting_at(const char *sign, bool is_whole_line)
{
    const char *value = sign + 1 + (is_whole_line ? strspn(sign + 1, " \t") : 0);
    bool quoted = *value == '"' || *value == '\'';
    value += quoted;
    if (*value == '=' || g_str_has_prefix(value, REDACTED_PREFIX))
        return (Span){0};
    const char *stops = is_whole_line ? "\r\n" : " \r\n";
    gsize size = strcspn(value, quoted ? "\"'\n" : stops);
    return size >= 2 ? (Span){value, value + size} : (Span){0};
}

/* Whether the word begins its line, apart from a line number or `export`. */
static bool starts_line(const char *text, const char *word)
{
    const gsize export = strlen("export ");
    if ((gsize)(word - text) >= export && g_str_has_prefix(word - export, "export "))
        word -= export;
    for (int i = 0; i < 16 && word > text && strchr(" \t+" G_CSET_DIGITS, word[-1]); i++)
        word--;
    return word == text || word[-1] == '\n' || (guchar)word[-1] > 127;
}

/*
 * Text from a secret's file is redacted harshly: the value of every setting, and every word that is
 * not plainly a word.
 */
static Span exposed_at(const Pass *pass, const char *word, gsize length)
{
    const char *after = word + length;
    const char *sign = after + (*after == ' ');
    bool is_whole_line = *sign == '=' && starts_line(pass->text, word);
    bool is_secret = pass->scrutiny.exposure == EXPOSURE_SECRET;
    bool is_name = is_whole_line || (*after == '=' && (is_secret || g_ascii_isupper(*word)));
    Span setting = is_name ? setting_at(sign, is_whole_line) : (Span){0};
    if (setting.start)
        return setting;
    if (!is_secret)
        return looks_random(word, length) ? (Span){word, after} : (Span){0};

    gsize size = pass->value_end - word;
    bool names = *after == ':' || g_str_has_prefix(after, "=[") || g_str_has_prefix(after, " =");
    bool odd = size >= 6 && !is_plain_word(word, size) && !(names && size <= length + 1);
    return odd ? (Span){word, word + size} : (Span){0};
}

/* A known value that ends at `end`, and starts anywhere from `word` on. */
static Span remembered_ending(const Redactor *self, const char *word, const char *end)
{
    guint64 hash = self->scope;
    for (const char *at = end; at-- > word;) {
        hash = fingerprint_add(hash, *at);
        if (end - at >= KNOWN_VALUE_BYTES_MIN &&
            g_hash_table_contains(self->remembered, GSIZE_TO_POINTER(hash)))
            return (Span){at, end};
    }
    return (Span){0};
}

/* A known value that ends with the word, or at one of its first hyphens and underscores. */
static Span remembered_part(const Redactor *self, const char *word, gsize length)
{
    Span found = remembered_ending(self, word, word + length);
    guint parts = 1;
    for (const char *at = word; !found.start && at < word + length && parts < WORD_PARTS_MAX;
         at++) {
        if (*at != '-' && *at != '_')
            continue;
        found = remembered_ending(self, word, at);
        parts++;
    }
    return found;
}

static Span remembered_at(const Pass *pass, const char *word, gsize length)
{
    if (redactor_knows(pass->redactor, word, length))
        return (Span){word, word + length};

    GPtrArray *tails = pass->known_tails;
    while (tails && tails->len && (const char *)tails->pdata[tails->len - 1] <= word)
        if (g_ptr_array_steal_index(tails, tails->len - 1) == word)
            return (Span){word, pass->value_end};
    return pass->scrutiny.tries_parts ? remembered_part(pass->redactor, word, length) : (Span){0};
}

/*
 * The length of the separator at `at`. A colour code or an existing mark counts as one separator.
 */
static gsize separator_length(const char *at)
{
    /* A terminal's colour code ends in a letter, which is no part of the word that it colours. */
    if (at[0] == '\033' && at[1] == '[') {
        gsize length = 2 + strspn(at + 2, "0123456789;:?");
        return length + (g_ascii_isalpha(at[length]) != 0);
    }
    const gsize prefix = strlen(REDACTED_PREFIX);
    if (*at == '[' && g_str_has_prefix(at, REDACTED_PREFIX))
        return prefix + MIN(REDACTED_DIGITS, credential_word_length(at + prefix));
    return at[0] == '\\' && at[1] == 'n' ? 2 : 1;
}

static int last_first(const void *a, const void *b)
{
    return (((const Span *)a)->start < ((const Span *)b)->start) -
           (((const Span *)a)->start > ((const Span *)b)->start);
}

/*
 * If the word names a program that takes a password, finds the passwords in its command. The name
 * is ignored if it comes again within that command.
 */
static void note_program(Pass *pass, const char *word, gsize length)
{
    const PasswordOptions *options = pass->redactor->password_options;
    const GPtrArray *rows =
        options && word[length] == ' ' ? password_options_of(options, word, length) : NULL;
    if (!rows || (rows == pass->program && word < pass->command_end))
        return;

    g_autoptr(GArray) words = command_words_at(word + length);
    pass->program = rows;
    pass->command_end = words->len ? g_array_index(words, Span, words->len - 1).end : word;
    pass->passwords = pass->passwords ?: g_array_new(FALSE, FALSE, sizeof(Span));
    password_options_find(rows, words, pass->passwords);
    g_array_sort(pass->passwords, last_first);
}

/* The password of the command at hand that starts before `end`. */
static Span password_before(const Pass *pass, const char *end)
{
    while (pass->passwords && pass->passwords->len) {
        Span next = g_array_index(pass->passwords, Span, pass->passwords->len - 1);
        if (next.start >= end)
            break;
        g_array_set_size(pass->passwords, pass->passwords->len - 1);
        if (next.start >= pass->copied)
            return next;
    }
    return (Span){0};
}

static bool is_suspect(const Pass *pass, const char *word, gsize length)
{
    if (word < pass->sure_until || pass->scrutiny.is_secret_setting)
        return may_be_random(word, length) && word[length] != '=';
    return word < pass->likely_until && looks_random(word, length);
}

static bool may_start_blob(const Pass *pass, const char *word, gsize length)
{
    return word >= pass->clean_until &&
           (length >= BLOB_BYTES_MIN || word[length] == '+' || word[length] == '/');
}

static Span sensitive_at(Pass *pass, const char *word, gsize length)
{
    Span span = password_before(pass, word + length);
    if (span.start)
        return span;
    note_program(pass, word, length);

    Sighting sighting = credential_at(word, length, word > pass->text ? word[-1] : '\0');
    bool suspect = is_suspect(pass, word, length);
    pass->sure_until = MAX(pass->sure_until, sighting.sure_until ?: word);
    pass->likely_until = MAX(pass->likely_until, sighting.likely_until ?: word);
    span = sighting.value;
    if (!span.start && pass->redactor->remembers)
        span = remembered_at(pass, word, length);
    if (!span.start && may_start_blob(pass, word, length))
        span = encoded_at(pass, word);
    if (!span.start && pass->scrutiny.exposure)
        span = exposed_at(pass, word, length);
    return !span.start && suspect ? (Span){word, word + length} : span;
}

static bool is_chosen(const Pass *pass, Span span)
{
    if (!span.start || span.start < pass->copied)
        return false;
    g_autofree char *value = g_strndup(span.start, span.end - span.start);
    Candidate candidate = {span.start, span.end - span.start,
                           redaction_mark(pass->redactor->key, value), credential_is_token(value)};
    return pass->scrutiny.chooser->choose(pass->scrutiny.chooser->data, &candidate);
}

static Span chosen_at(Pass *pass, const char *word, gsize length)
{
    Span span = pass->redactor->remembers ? remembered_at(pass, word, length) : (Span){0};
    if (is_chosen(pass, span))
        return span;
    span = credential_at(word, length, word > pass->text ? word[-1] : '\0').value;
    if (is_chosen(pass, span))
        return span;
    return may_start_blob(pass, word, length) ? encoded_at(pass, word) : (Span){0};
}

static void find_next_anchored(Pass *pass, const char *from)
{
    do {
        pass->anchored = redactor_find_anchored(pass->redactor, from, pass->end);
        from = pass->anchored.end;
    } while (from && pass->scrutiny.chooser && !is_chosen(pass, pass->anchored));
}

/* A known value counts before what was found at the word, unless that takes in all of it. */
static Span prefer_anchored(Pass *pass, Span found, const char *word_end)
{
    if (pass->anchored.start && pass->anchored.start < pass->copied)
        find_next_anchored(pass, pass->copied);
    Span known = pass->anchored;
    if (!known.start || known.start >= (found.start ? found.end : word_end))
        return found;
    return found.start && found.start <= known.start && found.end >= known.end ? found : known;
}

char *redact_with(Redactor *self, const char *text, Scrutiny scrutiny)
{
    Pass pass = {self, scrutiny, NULL, text, text, text, text, text, .value_end = text};
    if (self->anchor_bits) {
        pass.end = text + strlen(text);
        find_next_anchored(&pass, text);
    }

    for (const char *at = text; *at;) {
        gsize length = credential_word_length(at);
        if (length == 0) {
            at += separator_length(at);
            continue;
        }
        if (self->remembers || scrutiny.exposure)
            enter_value(&pass, text, at);
        Span span =
            scrutiny.chooser ? chosen_at(&pass, at, length) : sensitive_at(&pass, at, length);
        span = prefer_anchored(&pass, span, at + length);
        at = span.start ? replace(&pass, span) : at + length;
    }
    g_clear_pointer(&pass.known_tails, g_ptr_array_unref);
    g_clear_pointer(&pass.passwords, g_array_unref);
    return pass.out ? g_string_free(g_string_append(pass.out, pass.copied), FALSE) : NULL;
}

char *redact_text(Redactor *self, const char *text, Exposure exposure)
{
    return redact_with(self, text, (Scrutiny){exposure});
}

char *redact_chosen(Redactor *self, const char *text, const Chooser *chooser)
{
    return redact_with(self, text, (Scrutiny){.tries_parts = true, .chooser = chooser});
}

char *redact_host(Redactor *self, const char *host)
{
    return redact_with(self, host, (Scrutiny){.tries_parts = true});
}

char *redact_path(Redactor *self, const char *path)
{
    gsize name_length = 0;
    for (const char *at = path; *at; at++)
        if ((name_length = *at == '/' ? 0 : name_length + 1) == TOKEN_BYTES_MIN)
            return redact_with(self, path, (Scrutiny){0});
    return NULL;
}

char *redact_span(Redactor *self, const char *text, Span span)
{
    Pass pass = {self, .text = text, .copied = text};
    replace(&pass, span);
    return g_string_free(g_string_append(pass.out, pass.copied), FALSE);
}
