#include "correlator/base/credentials.h"

#define TOKEN_BYTES_MIN 16
#define VALUE_BYTES_MIN 4
#define VALUE_BYTES_MAX 8192
/* What follows a name is judged by its start, so that a text full of names is not read many times.
 */
#define JUDGED_BYTES 128
#define PROSE_WORDS_MAX 7
#define BLANKS " \t\x1f"

static const char *const token_prefixes[] = {
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "gsk_",
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "whsec_",
    "xox",
    "xapp-",
    "AKIA",
    "ASIA",
    "AIza",
    "ya29.",
    "npm_",
    "pypi-",
    "hf_",
    "dop_v1_",
    "dckr_pat_",
    "SG.",
    "hvs.",
    "shpat_",
    "eyJ",
    "xai-",
    "AGE-SECRET-",
    "b3BlbnNzaC1rZXk",
};

/* clang-format off */
#define ENDING(text) {text, sizeof text - 1}
static const struct {
    const char *text;
    gsize size;
} name_endings[] = {
    ENDING("password"), ENDING("passwd"), ENDING("passphrase"), ENDING("_pass"), ENDING("_pwd"),
    ENDING("secret"), ENDING("token"), ENDING("credential"), ENDING("cookie"), ENDING("signature"),
    ENDING("authorization"), ENDING("_auth"), ENDING("key-data"), ENDING("apikey"),
    ENDING("api_key"), ENDING("api-key"), ENDING("accesskey"), ENDING("access_key"),
    ENDING("secretkey"), ENDING("secret_key"), ENDING("privatekey"), ENDING("private_key"),
    ENDING("_key"),
};
/* clang-format on */

#define PAIR(first, second) ((guchar)(first) << 8 | (guchar)(second))

/* Whether two letters are the last of an ending above, or of "sig". */
static bool is_name_tail(const char *tail)
{
    switch (PAIR(tail[0] | ' ', tail[1] | ' ')) {
    case PAIR('r', 'd'):
    case PAIR('w', 'd'):
    case PAIR('s', 'e'):
    case PAIR('s', 's'):
    case PAIR('e', 't'):
    case PAIR('e', 'n'):
    case PAIR('a', 'l'):
    case PAIR('i', 'e'):
    case PAIR('r', 'e'):
    case PAIR('o', 'n'):
    case PAIR('t', 'h'):
    case PAIR('t', 'a'):
    case PAIR('e', 'y'):
    case PAIR('i', 'g'):
        return true;
    default:
        return false;
    }
}

static bool is_word_byte(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '-';
}

gsize credential_word_length(const char *text)
{
    const char *at = text;
    while (is_word_byte(*at))
        at++;
    return at - text;
}

static bool ends_value(char c)
{
    return !g_ascii_isalnum(c) && strchr(BLANKS "\r\n\"'`\\&;,<>|)}[]", c);
}

gsize credential_value_length(const char *text, gsize most)
{
    gsize length = 0;
    while (length < most && !ends_value(text[length]))
        length++;
    while (length && text[length - 1] == '.')
        length--;
    return length;
}

static bool equals(const char *word, gsize length, const char *known)
{
    return strlen(known) == length && g_ascii_strncasecmp(word, known, length) == 0;
}

bool is_credential_name(const char *name, gsize length)
{
    /* Every word of every text comes here, and its last two letters rule out most. */
    if (length < 3 || !is_name_tail(name + length - 2))
        return false;

    for (gsize i = 0; i < G_N_ELEMENTS(name_endings); i++) {
        const char *ending = name_endings[i].text;
        gsize size = name_endings[i].size;
        if (length >= size && (name[length - 3] | ' ') == ending[size - 3] &&
            equals(name + length - size, size, ending))
            /* Code is full of sort_key and primary_key; settings write theirs in capitals. */
            return !streq(ending, "_key") || g_ascii_isupper(name[length - 1]);
    }
    return equals(name, length, "auth") || equals(name, length, "sig");
}

static bool has_any(const char *text, gsize length, GAsciiType type)
{
    for (gsize i = 0; i < length; i++)
        if (g_ascii_table[(guchar)text[i]] & type)
            return true;
    return false;
}

static const char *token_end(const char *start, gsize most)
{
    const char *end = start;
    while ((gsize)(end - start) < most &&
           (is_word_byte(*end) || ((*end == '.' || *end == '+') && is_word_byte(end[1]))))
        end++;
    return end;
}

static Span token_at(const char *word)
{
    for (gsize i = 0; i < G_N_ELEMENTS(token_prefixes); i++) {
        if (*word != *token_prefixes[i] || !g_str_has_prefix(word, token_prefixes[i]))
            continue;
        const char *rest = word + strlen(token_prefixes[i]);
        gsize size = token_end(rest, JUDGED_BYTES) - rest;
        if (size >= TOKEN_BYTES_MIN && has_any(rest, size, G_ASCII_DIGIT | G_ASCII_UPPER))
            return (Span){word, token_end(rest, G_MAXSIZE)};
    }
    return (Span){0};
}

/* The length of a line such as -----BEGIN RSA PRIVATE KEY-----. */
static gsize armour_length(const char *text)
{
    gsize length = 0;
    while (length < JUDGED_BYTES &&
           (g_ascii_isupper(text[length]) || text[length] == '-' || text[length] == ' '))
        length++;
    return length;
}

static Span private_key_at(const char *word)
{
    const char *title = g_strstr_len(word, (gssize)armour_length(word), "PRIVATE KEY");
    if (!title)
        return (Span){0};

    const char *body = title + strspn(title, "PRIVATE KEYBLOC");
    body += strspn(body, "-");
    const char *footer = strstr(body, "-----");
    if (footer && footer - body <= 4 * (gssize)VALUE_BYTES_MAX &&
        g_str_has_prefix(footer, "-----END "))
        return (Span){word, footer + armour_length(footer)};

    /* Cut short, as by head: the lines of base64 that follow. */
    const char *end = body;
    for (const char *line = end;; line = end) {
        line += g_str_has_prefix(line, "\\n") ? 2 : strspn(line, "\r\n\t ");
        gsize size = strspn(line, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+/=");
        if (size < TOKEN_BYTES_MIN)
            return (Span){end > body ? word : NULL, end};
        end = line + size;
    }
}

/* In scheme://user:PASSWORD@host or scheme://TOKEN@host, from after the slashes. */
static Span userinfo_at(const char *text)
{
    gsize length = strcspn(text, BLANKS "/\n\"'");
    const char *at = memrchr(text, '@', length);
    const char *colon = at ? memchr(text, ':', at - text) : NULL;
    if (colon && at > colon + 1 && colon[1] != '$')
        return (Span){colon + 1, at};
    bool token = at && !colon && at - text >= TOKEN_BYTES_MIN && !memchr(text, '.', at - text);
    return token ? (Span){text, at} : (Span){0};
}

static Span quoted_at(const char *text)
{
    gsize opening = strspn(text, "\\");
    if (text[opening] != '"' && text[opening] != '\'')
        return (Span){0};
    const char *start = text + opening + 1;
    start += *start == text[opening] && g_ascii_isalnum(start[1]); /* doubled, as in YAML */
    const char stops[] = {text[opening], '\n', '\\', WORD_BREAK, '\0'};
    gsize length = strcspn(start, stops);
    return start[length] == '\n' || length > VALUE_BYTES_MAX ? (Span){0}
                                                             : (Span){start, start + length};
}

/* `tight` says that the syntax leaves no doubt: NAME=value or --name value. */
static Span value_at(const char *text, bool tight)
{
    Span value = quoted_at(text);
    bool quoted = value.start != NULL;
    if (!quoted)
        value = (Span){text, text + credential_value_length(text, JUDGED_BYTES)};
    gsize length = value.end - value.start;
    if (length < VALUE_BYTES_MIN || strchr("$[{<%-/~", *value.start) ||
        (!quoted && (memchr(text, '(', length) || text[length] == '[')))
        return (Span){0};
    bool digits = has_any(value.start, length, G_ASCII_DIGIT);
    bool word = equals(value.start, length, "none") || equals(value.start, length, "true") ||
                equals(value.start, length, "false") || equals(value.start, length, "null");
    bool code =
        !digits && (memchr(value.start, '.', length) || is_credential_name(value.start, length));
    bool plain = !digits && length < TOKEN_BYTES_MIN && !tight;
    if (word || (!quoted && (code || plain)))
        return (Span){0};
    return quoted ? value : (Span){text, text + credential_value_length(text, G_MAXSIZE)};
}

static const char *skip_scheme(const char *text)
{
    gsize length = credential_word_length(text);
    bool scheme = equals(text, length, "bearer") || equals(text, length, "basic") ||
                  equals(text, length, "token");
    return scheme && text[length] == ' ' ? text + length + 1 : text;
}

/* A value in a sentence must look unlike a word, a path or an address. */
static Span spoken_value_at(const char *text)
{
    Span value = quoted_at(text);
    gsize length = value.start ? (gsize)(value.end - value.start)
                               : credential_value_length(text, VALUE_BYTES_MAX);
    g_autofree char *word = g_strndup(value.start ?: text, MIN(length, VALUE_BYTES_MAX));
    if (length < VALUE_BYTES_MIN || strpbrk(word, "@/ ($[<") || *word == '-' ||
        (!value.start && !strpbrk(word, "0123456789_#%*")))
        return (Span){0};
    return value.start ? value : (Span){text, text + length};
}

/* "the password is X", "set the password of the user to 'X'" */
static Span prose_value_after(const char *at)
{
    for (int words = 0; words < PROSE_WORDS_MAX && g_ascii_isspace(*at); words++) {
        at += strspn(at, " \n");
        gsize length = credential_word_length(at);
        bool introduces = equals(at, length, "is") || equals(at, length, "to");
        at += length + (introduces && at[length] == ':');
        Span value = introduces ? spoken_value_at(at + strspn(at, " \n")) : (Span){0};
        if (value.start)
            return value;
    }
    return (Span){0};
}

static Span named_value_after(const char *word, gsize length)
{
    const char *at = word + length;
    const char *sign = at + strspn(at, "\\\"'");
    sign += strspn(sign, " ");
    if ((*sign == '=' || *sign == ':') && sign[1] != '=' && sign[1] != ':') {
        const char *value = sign + 1 + strspn(sign + 1, " \t");
        const char *bare =
            skip_scheme(value + (*value == '"' && skip_scheme(value + 1) > value + 1));
        return value_at(bare, bare > value || (sign == at && *sign == '=' && value == sign + 1));
    }
    if (!*at || !strchr(BLANKS, *at))
        return (Span){0};
    Span next = value_at(at + strspn(at, BLANKS), *word == '-');
    if (next.start && !memchr(next.start, '@', next.end - next.start) &&
        !memchr(next.start, '/', next.end - next.start))
        return next;
    return *word == '-' ? (Span){0} : prose_value_after(at);
}

Span credential_at(const char *word, gsize length)
{
    const char *after = word + length;
    Span found = length >= TOKEN_BYTES_MIN || *after == '.' ? token_at(word) : (Span){0};
    if (found.start)
        return found;
    if (*word == '-' && length >= 10 && !strncmp(after - 10, "-----BEGIN", 10))
        return private_key_at(after - 10);
    if (after[0] == ':' && after[1] == '/' && after[2] == '/')
        return userinfo_at(after + 3);
    if (*word == '-' && (equals(word, length, "-u") || equals(word, length, "--user")) && *after) {
        const char *login = after + 1 + strspn(after + 1, "\"'");
        gsize size = credential_value_length(login, JUDGED_BYTES);
        const char *colon = memchr(login, ':', size);
        return colon && !g_ascii_isdigit(*login) ? value_at(colon + 1, true) : (Span){0};
    }
    if (*after == ' ' && equals(word, length, "bearer"))
        return value_at(after + 1, false);
    if (is_credential_name(word, length))
        return named_value_after(word, length);
    return (Span){0};
}

bool variable_holds_credential(const char *entry)
{
    gsize name = credential_word_length(entry);
    const char *value = entry + name + 1;
    if (entry[name] != '=' || strlen(value) < VALUE_BYTES_MIN || *value == '/')
        return false;
    return is_credential_name(entry, name) ||
           credential_at(value, credential_word_length(value)).start;
}

char *environment_credential(char **environment)
{
    for (char **entry = environment; *entry; entry++)
        if (variable_holds_credential(*entry))
            return g_strndup(*entry, strcspn(*entry, "="));
    return NULL;
}
