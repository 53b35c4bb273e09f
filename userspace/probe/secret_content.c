#include "userspace/probe/secret_content.h"

#include "correlator/base/credentials.h"
#include "correlator/base/paths.h"
#include "correlator/base/redaction.h"
#include "correlator/base/shapes.h"

#define VALUES_MAX 512
#define HOSTS_MAX 256
#define ENCODED_BYTES_MAX 256
#define PASSPHRASE_BYTES_MIN 16
#define ADDRESS_KEY_BYTES_MIN 20
#define NAME_BYTES_MAX 64
#define STOCK_DIGITS_MAX 6
#define STOCK_LETTERS_MAX 20

/* One file or environment being described. */
typedef struct {
    const guint8 *key;
    Json *values;
    GPtrArray *hosts;
    bool has_credential;
    GPtrArray *plain; /* if the values themselves are wanted, and nothing else; or NULL */
} Survey;

/* One line's NAME = VALUE. The name may be empty. */
typedef struct {
    Span name, value;
} Setting;

static gsize length_of(Span span)
{
    return span.end - span.start;
}

static void add_spelling(Survey *self, const char *text, const char *name, const char *issuers)
{
    if (self->plain) {
        list_add_once(self->plain, text, VALUES_MAX);
        return;
    }
    if (items_count(self->values) >= VALUES_MAX)
        return;
    g_autofree char *hash = redaction_hash(self->key, text, strlen(text));
    hash[REDACTED_DIGITS] = '\0';

    Json *value = json_push(self->values, json_object_new_object());
    json_put_text(value, "mark", hash);
    json_put(value, "fingerprint",
             json_object_new_uint64(
                 fingerprint_of(fingerprint_seed(self->key, ""), text, strlen(text))));

    /* A short word may well be part of a longer one by chance. */
    gsize length = strlen(text);
    bool is_distinct = length >= PASSPHRASE_BYTES_MIN || credential_word_length(text) < length;
    if (is_distinct && length >= ANCHOR_BYTES && length <= G_MAXUINT16)
        json_put(value, "anchor",
                 json_object_new_uint64(
                     anchor_of(fingerprint_seed(self->key, ""), text, (guint16)length)));
    if (name)
        json_put_text(value, "name", name);
    if (issuers)
        json_put_text(value, "issuers", issuers);
}

/* Adds the value as it is, in lower case (as in a host's name), and in base64. */
static void add_spellings(Survey *self, const char *text, const char *name)
{
    const char *issuers = credential_issuers(text);
    g_autofree char *lower = g_ascii_strdown(text, -1);
    add_spelling(self, text, name, issuers);
    if (!name || self->plain || strlen(text) > ENCODED_BYTES_MAX)
        return;
    if (!streq(lower, text))
        add_spelling(self, lower, name, issuers);

    g_autofree char *line = g_strconcat(text, "\n", NULL);
    for (gsize size = strlen(text); size <= strlen(line); size++) {
        g_autofree char *encoded = g_base64_encode((const guchar *)line, size);
        add_spelling(self, encoded, name, issuers);
    }
}

/* A capital may start a word. Random letters have them anywhere. */
static bool is_in_one_case(const char *word, gsize length)
{
    return length < 2 || strspn(word + 1, G_CSET_a_2_z) >= length - 1 ||
           strspn(word, G_CSET_A_2_Z) >= length;
}

/* As "supersecretkey" is. */
static bool is_run_of_fillers(const char *word)
{
    EACH (const char, filler, shapes()->fillers)
        if (g_str_has_prefix(word, filler) && is_run_of_fillers(word + strlen(filler)))
            return true;
    return !*word;
}

/* Such as shop_session_v2. */
static bool is_identifier(Span value)
{
    g_autofree char *text = g_strndup(value.start, length_of(value));
    return g_regex_match_simple("^[a-z]{1,12}([-_:.][a-z]{0,12}[0-9]{0,4})+$", text, G_REGEX_RAW,
                                0);
}

/* Whether it is such as sk-your-key-here or password123, which every other project has too. */
static bool is_made_of_stock_words(const char *value)
{
    bool is_stand_in = false;
    bool is_all_filler = true;
    g_auto(GStrv) parts = g_strsplit_set(value, "-_. ", -1);
    for (char **part = parts; *part; part++) {
        gsize letters = strspn(*part, G_CSET_a_2_z G_CSET_A_2_Z);
        const char *rest = *part + letters;
        g_autofree char *word = g_ascii_strdown(*part, (gssize)letters);
        bool is_plain = strlen(rest) <= STOCK_DIGITS_MAX && !rest[strspn(rest, G_CSET_DIGITS "!")];
        if (!is_plain || (word[strspn(word, "x")] &&
                          (letters > STOCK_LETTERS_MAX || !is_in_one_case(*part, letters))))
            return false;
        is_stand_in |= list_has(shapes()->requests, word) || g_str_has_prefix(word, "xxx");
        is_all_filler &= is_run_of_fillers(word);
    }
    return is_stand_in || is_all_filler;
}

/*
 * Notes a credential. Only a distinctive value is followed: a password such as `widget_dev` would
 * also turn up as the name of a database or a branch.
 */
static void add_credential(Survey *self, Span value, Span name)
{
    g_autofree char *text = g_strndup(value.start, length_of(value));
    g_autofree char *called =
        length_of(name) ? g_strndup(name.start, MIN(length_of(name), NAME_BYTES_MAX)) : NULL;
    self->has_credential = true;
    bool is_distinct =
        strpbrk(text, G_CSET_DIGITS "!#%*@^") || strlen(text) >= PASSPHRASE_BYTES_MIN;
    if (strlen(text) < KNOWN_VALUE_BYTES_MIN || !is_distinct || is_made_of_stock_words(text) ||
        !text[strspn(text, G_CSET_DIGITS ".")])
        return;
    add_spellings(self, text, called);

    /* A program may print a value only up to a character such as & or a space. */
    gsize length;
    for (const char *at = text; text[credential_value_length(text, G_MAXSIZE)] && *at;
         at += MAX(length, 1)) {
        g_autofree char *part = g_strndup(at, length = credential_word_length(at));
        if (may_be_random(part, length))
            add_spelling(self, part, called, NULL);
    }
}

static Setting read_setting(const char *line)
{
    const char *name = line + strspn(line, " \t\"'-");
    name += g_str_has_prefix(name, "export ") ? strlen("export ") : 0;
    const char *name_end = name + strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.");
    const char *sign = name_end + strspn(name_end, "\"' \t");
    if (name_end == name || !*sign || !strchr("=:", *sign) || g_str_has_prefix(sign, "://"))
        return (Setting){{line, line}, {line, line + strlen(line)}};

    const char *value = sign + 1 + strspn(sign + 1, " \t");
    const char *closing = *value && strchr("\"'", *value) ? strrchr(value + 1, *value) : NULL;
    const char *end = strstr(value, " #") ?: value + strlen(value);
    while (end > value && strchr(" \t\r,", end[-1]))
        end--;
    return (Setting){{name, name_end}, closing ? (Span){value + 1, closing} : (Span){value, end}};
}

static bool is_placeholder(Span value)
{
    g_autofree char *text = g_ascii_strdown(value.start, (gssize)length_of(value));
    if (length_of(value) == 0 || is_one_of(text, "true false null none 0 1 yes no on off"))
        return true;
    EACH (const char, word, shapes()->made_up)
        if (g_str_has_prefix(text, word) && g_ascii_isalpha(*word) &&
            !looks_random(value.start, length_of(value)))
            return true;
    bool is_template = g_str_has_prefix(text, "${") || strchr("<{[", *text);
    bool is_relative_path = g_str_has_prefix(text, "./") || g_str_has_prefix(text, "~/");
    if (is_template || is_relative_path)
        return true;

    /* A value in base64 may start with a slash too. */
    g_autofree char *letters = g_strdelimit(g_strndup(value.start, length_of(value)), "/+=", '_');
    return *text == '/' && (strchr(text, '.') || !looks_random(letters, strlen(letters)));
}

/*
 * Adds the credentials in a value that are recognised by their shape, or by what stands before
 * them.
 */
static void add_sighted(Survey *self, Setting setting, bool takes_random_words)
{
    const char *sure_until = NULL;
    gsize length;
    for (const char *at = setting.value.start; at < setting.value.end; at += MAX(length, 1)) {
        length = credential_word_length(at);
        Sighting found = length ? credential_at(at, length, ' ') : (Sighting){0};
        sure_until = found.sure_until ?: sure_until;
        bool is_random = (takes_random_words && looks_random(at, length)) ||
                         (sure_until && at < sure_until && may_be_random(at, length));
        if (!found.value.start && is_random)
            found.value = (Span){at, at + length};
        if (!found.value.start)
            continue;
        add_credential(self, found.value, setting.name);
        length = found.value.end - at;
    }
}

/* Some services take their key as the end of an address. A UUID there only names something. */
static void add_key_in_address(Survey *self, Setting setting)
{
    const Span value = setting.value;
    const char *scheme_end = memmem(value.start, length_of(value), "://", strlen("://"));
    const char *slash = memrchr(value.start, '/', length_of(value));
    if (!scheme_end || slash < scheme_end + strlen("://"))
        return;

    g_autofree char *end = g_strndup(slash + 1, value.end - slash - 1);
    gsize length = strlen(end);
    if (length >= ADDRESS_KEY_BYTES_MIN && credential_word_length(end) == length &&
        looks_random(end, length) && !g_uuid_string_is_valid(end))
        add_credential(self, (Span){slash + 1, value.end}, setting.name);
}

static bool is_public(const char *name, Span value)
{
    g_autofree char *text = g_strndup(value.start, length_of(value));
    EACH (const char, sign, shapes()->public_names)
        if (strstr(name, sign))
            return !credential_is_token(text);
    return false;
}

static void add_values(Survey *self, Setting setting, bool takes_random_words)
{
    const char *name = setting.name.start;
    gsize length = length_of(setting.name);
    g_autofree char *whole_name = g_strndup(name, length);
    bool is_named = is_credential_name(name, length) || streq(whole_name, "KEY") ||
                    (name_suggests_credential(name, length) &&
                     may_be_random(setting.value.start, length_of(setting.value)));

    /* SESSION_KEY and CACHE_KEY may as well name a cookie or an entry. */
    bool names_a_thing = g_str_has_suffix(whole_name, "_KEY") &&
                         !name_suggests_credential(name, length) && is_identifier(setting.value);
    if (names_a_thing || is_public(whole_name, setting.value))
        return;
    if (takes_random_words && !is_named)
        add_key_in_address(self, setting);

    /*
     * A value that starts like a path or a template may still hold a credential, as in npm's
     * //host/:_authToken=X, or in JSON.
     */
    if (is_placeholder(setting.value))
        add_sighted(self, setting, false);
    else if (is_named)
        add_credential(self, setting.value, setting.name);
    else
        add_sighted(self, setting, takes_random_words && !is_harmless_name(name, length));
}

/*
 * Many servers may share an address, above all the loopback one, so an address is kept with its
 * port.
 */
static void add_host(Survey *self, const char *address)
{
    g_autofree char *host = host_of(address);
    if (!host || !(host_is_loopback(host) || strpbrk(host, ".:") || strstr(address, "://")))
        return;

    const char *rest = strstr(address, host) ? strstr(address, host) + strlen(host) : "";
    guint64 port = number_after(rest + (*rest == ']'), ":");
    bool has_port = host_is_loopback(host) || (port && g_hostname_is_ip_address(host));
    g_autofree char *server = has_port ? host_with_port(host, (guint)port) : g_strdup(host);
    list_add_once(self->hosts, server, HOSTS_MAX);
}

/*
 * Adds the servers that a setting names. A mail address is none, and nor is a proxy, which would
 * pass a secret on.
 */
static void add_hosts(Survey *self, Setting setting, bool only_addresses)
{
    g_autofree char *name = g_ascii_strdown(setting.name.start, (gssize)length_of(setting.name));
    g_autofree char *value = g_strndup(setting.value.start, length_of(setting.value));
    if (strstr(name, "proxy"))
        return;
    if (g_str_has_suffix(name, "port") && g_ascii_isdigit(*value)) {
        g_autofree char *server = g_strconcat("localhost:", value, NULL);
        add_host(self, server);
    }

    /* As in hosts.yml and .pgpass, where the host comes first. */
    if (!only_addresses && looks_like_host(name))
        add_host(self, name);
    bool is_host = g_str_has_suffix(name, "host") || g_str_has_suffix(name, "server");
    if (is_host && *value && !strpbrk(value, ".:/ "))
        list_add_once(self->hosts, value, HOSTS_MAX);

    g_auto(GStrv) words = g_strsplit_set(value, " \t\r\"',;{}", -1);
    for (char **word = words; *word; word++) {
        const char *address = *word + (g_str_has_prefix(*word, "//") ? 2 : 0);
        if (strstr(address, "://") || ((is_host || !only_addresses) &&
                                       !looks_like_mailbox(address) && looks_like_host(address)))
            add_host(self, address);
    }
}

static void put_hosts(const Survey *self, Json *file)
{
    json_texts(field(file, "hosts"), self->hosts);
    json_put_texts(file, "hosts", self->hosts);
}

/*
 * Adds each line of a private key as a value, because a leak may have only some. Returns whether
 * the next line is inside a key.
 */
static bool take_line_of_key(Survey *self, char *line, bool is_inside)
{
    if (strstr(line, "-----END "))
        return false;
    if (is_inside && strlen(g_strstrip(line)) >= PASSPHRASE_BYTES_MIN && !strchr(line, ' '))
        add_spelling(self, line, NULL, NULL);
    return is_inside || (strstr(line, "-----BEGIN ") && strstr(line, "PRIVATE KEY"));
}

static void survey_text(Survey *self, const char *text, const Secret *secret)
{
    bool is_inside_key = false;
    g_auto(GStrv) lines =
        g_strsplit(text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0), "\n", -1);
    for (char **line = lines; *line; line++) {
        is_inside_key = take_line_of_key(self, *line, is_inside_key);
        if (is_inside_key || secret->only_with == HOLDS_PRIVATE_KEYS)
            continue;
        Setting setting = read_setting(*line);
        add_values(self, setting, secret->names_hosts);
        if (secret->names_hosts && **line != '#' && self->hosts)
            add_hosts(self, setting, false);
    }
}

GPtrArray *secret_content_list_values(const char *text, const Secret *secret)
{
    Survey survey = {.plain = list_new()};
    survey_text(&survey, text, secret);
    return survey.plain;
}

void secret_content_describe(const char *text, const Secret *secret, const guint8 *key, Json *file)
{
    g_autoptr(GPtrArray) hosts = list_new();
    Survey survey = {key, json_put(file, "values", json_object_new_array()), hosts};
    bool has_key = strstr(text, "PRIVATE KEY") || g_str_has_prefix(text, "PuTTY-User-Key-File");
    survey_text(&survey, text, secret);
    put_hosts(&survey, file);
    bool is_text = !strstr(text, "\xef\xbf\xbd");
    json_put_flag(file, "harmless",
                  secret->only_with != HOLDS_ANYTHING && is_text && !has_key &&
                      !survey.has_credential);
}

void secret_content_add_hosts(const char *text, Json *file)
{
    g_autoptr(GPtrArray) hosts = list_new();
    Survey survey = {.hosts = hosts};
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        add_hosts(&survey, read_setting(*line), true);
    put_hosts(&survey, file);
}

void secret_content_describe_environment(char **environment, const guint8 *key, Json *file)
{
    g_autoptr(GPtrArray) hosts = list_new();
    Survey survey = {key, json_put(file, "values", json_object_new_array()), hosts};
    for (char **entry = environment; *entry; entry++) {
        const char *sign = strchr(*entry, '=');
        if (!sign || sign == *entry)
            continue;
        Setting setting = {{*entry, sign}, {sign + 1, sign + strlen(sign)}};
        if (variable_holds_credential(*entry))
            add_values(&survey, setting, false);
        add_hosts(&survey, setting, true);
    }
    put_hosts(&survey, file);
}
