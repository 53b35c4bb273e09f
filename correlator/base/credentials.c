#include "correlator/base/credentials.h"

#include "correlator/base/credential_words_private.h"
#include "correlator/base/paths.h"
#include "correlator/base/shapes.h"

#define ISSUED_BYTES_MIN 24
#define TOKEN_BYTES_MIN 16
#define VALUE_BYTES_MIN 4
#define VALUE_BYTES_MAX 8192
#define PROSE_WORDS_MAX 7

static const char *token_end(const char *start, gsize most)
{
    const char *end = start;
    while ((gsize)(end - start) < most &&
           (is_word_byte(*end) || ((*end == '.' || *end == '+') && is_word_byte(end[1]))))
        end++;
    return end;
}

static const TokenShape *token_shape(const char *word)
{
    const Shapes *known = shapes();
    if (!known->starts_token[(guchar)*word])
        return NULL;
    EACH (const TokenShape, shape, known->tokens) {
        if (*word != *shape->prefix || !g_str_has_prefix(word, shape->prefix))
            continue;
        const char *rest = word + strlen(shape->prefix);
        gsize size = token_end(rest, JUDGED_BYTES) - rest;
        if (size >= TOKEN_BYTES_MIN && has_any(rest, size, G_ASCII_DIGIT | G_ASCII_UPPER))
            return shape;
    }
    return NULL;
}

const char *credential_issuers(const char *value)
{
    const TokenShape *shape = token_shape(value);
    return shape ? shape->issuers : NULL;
}

/*
 * The first of `stops` in the text. The search gives up after JUDGED_BYTES, and returns where it
 * got to.
 */
static const char *next_of(const char *text, const char *stops)
{
    const char *at = text;
    while (*at && at - text < JUDGED_BYTES && !strchr(stops, *at))
        at++;
    return at;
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

    /* The key has no END line, as in the output of head. Take the lines of base64 that follow. */
    const char *end = body;
    for (const char *line = end;; line = end) {
        line += g_str_has_prefix(line, "\\n") ? 2 : strspn(line, "\r\n\t ");
        gsize size = strspn(line, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+/=");
        if (size < TOKEN_BYTES_MIN)
            return (Span){end > body ? word : NULL, end};
        end = line + size;
    }
}

static bool is_webhook(const char *address)
{
    g_autofree char *host = g_strndup(address, next_of(address, BLANKS "/\n") - address);
    EACH (const char, webhook, shapes()->webhooks)
        if (g_str_has_prefix(address, webhook) || host_within(host, webhook))
            return true;
    return false;
}

/*
 * Finds the credential in scheme://user:PASSWORD@host, in scheme://TOKEN@host or in a webhook's
 * address. `text` starts after the two slashes.
 */
static Sighting address_at(const char *text)
{
    gsize length = strcspn(text, BLANKS "/\n\"'");
    const char *at = memrchr(text, '@', length);
    const char *colon = memchr(text, ':', at ? (gsize)(at - text) : length);
    if (at && colon && at > colon + 1 && colon[1] != '$')
        return (Sighting){{colon + 1, at}};
    if (at && !colon && at - text >= TOKEN_BYTES_MIN && !memchr(text, '.', at - text))
        return (Sighting){{text, at}};

    /* A password with a slash in it makes what follows look like a path. */
    const char *end = next_of(text, BLANKS "@\n\"'");
    bool has_port = colon && colon + 1 + strspn(colon + 1, G_CSET_DIGITS) == text + length;
    if (colon && !has_port && !at && *end == '@')
        return (Sighting){{colon + 1, end}};
    return (Sighting){.sure_until = is_webhook(text) ? end : NULL};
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

/*
 * The value at `text`, unless it looks like code or a plain word. `tight` says that the syntax
 * marks it as a value, as in NAME=value or --name value, and then a plain word counts too.
 */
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
static Span prose_value_at(const char *text)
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

/*
 * Finds the value in a sentence such as "the password is X" or "set the password of the user to
 * 'X'".
 */
static Span prose_value_after(const char *at)
{
    for (int words = 0; words < PROSE_WORDS_MAX && g_ascii_isspace(*at); words++) {
        at += strspn(at, " \n");
        gsize length = credential_word_length(at);
        bool introduces = equals(at, length, "is") || equals(at, length, "to");
        at += length + (introduces && at[length] == ':');
        Span value = introduces ? prose_value_at(at + strspn(at, " \n")) : (Span){0};
        if (value.start)
            return value;
    }
    return (Span){0};
}

/* The length of the sign between a name and its value, or 0. */
static gsize sign_length(const char *at)
{
    if ((at[0] == ':' && at[1] == '=') || (at[0] == '=' && at[1] == '>'))
        return 2;
    return (*at == '=' || *at == ':') && at[1] != '=' && at[1] != ':';
}

static const char *skip_to_sign(const char *after_name)
{
    const char *sign = after_name + strspn(after_name, "\\\"']");
    return sign + strspn(sign, " \t");
}

/*
 * Skips from the sign to the value. That passes over the type in `password: str = "X"`, and over
 * the line's end in YAML's `password: |`.
 */
static const char *skip_to_value(const char *sign)
{
    const char *value = sign + sign_length(sign);
    value += strspn(value, " \t");
    const char *after_type = value + credential_word_length(value);
    if (*sign == ':' && after_type > value && g_str_has_prefix(after_type, " = "))
        return after_type + strlen(" = ");

    const char *line_end = value + strspn(value, "|>-+\r");
    return strchr("|>", *value) && *line_end == '\n' ? line_end + strspn(line_end, "\n \t") : value;
}

static Sighting assigned_value_at(const char *after_name, const char *sign)
{
    const char *value = skip_to_value(sign);
    const char *bare = skip_scheme(value + (*value == '"' && skip_scheme(value + 1) > value + 1));
    bool is_setting = sign == after_name && *sign == '=' && value == sign + 1;
    Sighting found = {value_at(bare, bare > value || is_setting)};

    /*
     * In NAME=abc&X the value seems to end at the &, but X may be part of the password. So the rest
     * of the word is marked, and its parts that look random are redacted too.
     */
    if (is_setting)
        found.sure_until = next_of(value, BLANKS "\n");
    found.likely_until = next_of(value, "\n");
    return found;
}

/*
 * Finds X in a pair such as {"name": "DB_PASSWORD", "value": "X"}. `after_name` is just after
 * DB_PASSWORD.
 */
static Span paired_value_at(const char *after_name)
{
    const char *next = after_name + strspn(after_name, " \t\r\n\"',\\");
    gsize length = credential_word_length(next);
    const char *sign = skip_to_sign(next + length);
    if (!equals(next, length, "value") || !sign_length(sign))
        return (Span){0};
    return value_at(skip_to_value(sign), true);
}

/*
 * Finds a value that follows its name in a list, as in define('DB_PASSWORD', 'X') or in a table's
 * next cell.
 */
static Span listed_value_at(const char *after_comma)
{
    Span value = value_at(after_comma + strspn(after_comma, " \t"), false);
    return may_be_random(value.start, value.end - value.start) ? value : (Span){0};
}

static Span element_text_at(const char *text)
{
    const char *end = next_of(text, "<\n");
    bool is_value = end - text >= VALUE_BYTES_MIN && end[0] == '<' && end[1] == '/' && *text != '$';
    return is_value ? (Span){text, end} : (Span){0};
}

static Span value_after_blank(const char *word, const char *at)
{
    Span next = value_at(at + strspn(at, BLANKS), *word == '-');
    if (next.start && !memchr(next.start, '@', next.end - next.start) &&
        !memchr(next.start, '/', next.end - next.start))
        return next;
    return *word == '-' ? (Span){0} : prose_value_after(at);
}

static Sighting named_value_after(const char *word, gsize length, char before)
{
    const char *at = word + length;
    const char *sign = skip_to_sign(at);
    if (sign_length(sign)) {
        Sighting found = assigned_value_at(at, sign);
        if (equals(word, length, "cookie") || equals(word, length, "set-cookie"))
            found.sure_until = next_of(sign + 3, "\n'\"\x1f");
        return found;
    }

    Span value = paired_value_at(at);
    if (!value.start && before == '<' && *at == '>')
        value = element_text_at(at + 1);
    if (!value.start && sign > at && (*sign == ',' || *sign == '|'))
        value = listed_value_at(sign + 1);
    if (!value.start && *at && strchr(BLANKS, *at))
        value = value_after_blank(word, at);
    return (Sighting){value};
}

/*
 * For a name that only suggests a credential, such as API_KEY_PROD. Its value counts only if it
 * looks random.
 */
static Sighting hinted_value_after(const char *word, gsize length, char before)
{
    const char *at = word + length;
    if (*at == ' ' && length <= strlen("credentials") && is_listed(shapes()->spoken, word, length))
        return (Sighting){.likely_until =
                              g_str_has_prefix(at, " is ") ? next_of(at + 4, " \n") : NULL};

    const char *sign = *at == '=' || *at == ':' || *at == '"' || *at == ' ' ? skip_to_sign(at) : "";
    bool is_query_key = (before == '?' || before == '&') && equals(word, length, "key");
    if (!sign_length(sign) || !(is_query_key || name_suggests_credential(word, length)))
        return (Sighting){0};
    Span value = assigned_value_at(at, sign).value;
    return (Sighting){may_be_random(value.start, value.end - value.start) ? value : (Span){0}};
}

/* Finds the password in curl's -u USER:PASSWORD, in any of that option's spellings. */
static Span login_after(const char *option, gsize length)
{
    const char *after = option + length;
    bool is_alone = equals(option, length, "--user") || equals(option, length, "--proxy-user") ||
                    (length <= 6 && option[1] != '-' && after[-1] == 'u');
    bool is_joined = option[1] == 'u' && *after == ':';
    if (!*after || !(is_alone || is_joined))
        return (Span){0};

    const char *login = is_joined ? option + 2 : after + 1 + strspn(after + 1, "\"'");
    const char *colon = memchr(login, ':', credential_value_length(login, JUDGED_BYTES));
    return colon && !g_ascii_isdigit(*login) ? value_at(colon + 1, true) : (Span){0};
}

static Span value_after_phrase(const char *word)
{
    EACH (const char, phrase, shapes()->before) {
        gsize length = strlen(phrase);
        if (g_ascii_strncasecmp(word, phrase, strcspn(phrase, " ")) != 0)
            continue;

        /* In an argv, WORD_BREAK stands where the phrase has a space. */
        gsize same = 0;
        while (same < length && (g_ascii_tolower(word[same]) == phrase[same] ||
                                 (phrase[same] == ' ' && word[same] == WORD_BREAK)))
            same++;
        if (same == length)
            return value_at(word + length + strspn(word + length, " "), *phrase == '-');
    }
    return (Span){0};
}

/*
 * If an echo is piped into a program that reads a password from its input, returns where the echoed
 * text ends; else NULL.
 */
static const char *end_of_echoed_password(const char *after_echo)
{
    const char *pipe = next_of(after_echo, "|\n");
    gsize length = next_of(pipe, "\n;") - pipe;
    EACH (const char, phrase, shapes()->from_input)
        if (*pipe == '|' && g_strstr_len(pipe, (gssize)length, phrase))
            return pipe;
    return NULL;
}

Sighting credential_at(const char *word, gsize length, char before)
{
    const char *after = word + length;
    if ((length >= TOKEN_BYTES_MIN || *after == '.') && token_shape(word))
        return (Sighting){{word, token_end(word, G_MAXSIZE)}};
    if (*word == '-' && length >= 10 && !strncmp(after - 10, "-----BEGIN", 10))
        return (Sighting){private_key_at(after - 10)};
    if (after[0] == ':' && after[1] == '/' && after[2] == '/')
        return address_at(after + 3);

    Span found = *word == '-' && length > 1 ? login_after(word, length) : (Span){0};
    if (!found.start && length >= 5 && shapes()->starts_phrase[(guchar)*word])
        found = value_after_phrase(word);
    if (found.start)
        return (Sighting){found};

    if (*after == ' ' && equals(word, length, "bearer"))
        return (Sighting){value_at(after + 1, false)};
    if (*after == ' ' && (equals(word, length, "echo") || equals(word, length, "printf")))
        return (Sighting){.sure_until = end_of_echoed_password(after)};
    if (is_credential_name(word, length))
        return named_value_after(word, length, before);
    return hinted_value_after(word, length, before);
}

bool variable_holds_credential(const char *entry)
{
    gsize name = credential_word_length(entry);
    const char *value = entry + name + 1;
    if (entry[name] != '=' || strlen(value) < VALUE_BYTES_MIN || *value == '/')
        return false;
    if (is_credential_name(entry, name))
        return true;
    if (name_suggests_credential(entry, name) && may_be_random(value, strlen(value)))
        return true;
    Sighting found = credential_at(value, credential_word_length(value), '=');
    return found.value.start || found.sure_until;
}

char *environment_credential(char **environment)
{
    for (char **entry = environment; *entry; entry++)
        if (variable_holds_credential(*entry))
            return g_strndup(*entry, strcspn(*entry, "="));
    return NULL;
}

bool credential_is_token(const char *value)
{
    if (strlen(value) < ISSUED_BYTES_MIN || !credential_issuers(value) ||
        !strpbrk(value, G_CSET_DIGITS))
        return false;
    EACH (const char, word, shapes()->made_up)
        if (strcasestr(value, word))
            return false;
    EACH (const char, prefix, shapes()->public_tokens)
        if (g_str_has_prefix(value, prefix))
            return false;
    return true;
}
