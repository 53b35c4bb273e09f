#include "correlator/call/place_names.h"

#include "correlator/base/paths.h"

#define NAME_BYTES_MAX 256
#define CONNECTION_BYTES_MAX 2048

int place_part_named(const Policy *policy, const char *name)
{
    const GPtrArray *const lists[PLACE_PART_COUNT] = {
        [PLACE_HOST] = policy->place_words.host,
        [PLACE_CONTEXT] = policy->place_words.context,
        [PLACE_PROFILE] = policy->place_words.profile,
        [PLACE_DATABASE] = policy->place_words.database,
        [PLACE_BRANCH] = policy->place_words.branch,
    };
    g_autoptr(GPtrArray) words = identifier_words(name);
    guint count = words->len;
    if (count > 1 && is_one_of(words->pdata[count - 1], "id name ref slug"))
        count--;
    for (int part = 0; count > 0 && part < PLACE_PART_COUNT; part++)
        if (list_has(lists[part], words->pdata[count - 1]))
            return part;
    return -1;
}

static void add_until(Place **self, PlacePart part, const char *text, const char *ends)
{
    g_autofree char *name = g_strndup(text, strcspn(text, ends));
    place_add(self, part, name);
}

/* Reads settings such as `host=db dbname=shop` or `Server=db;Database=shop`. */
static bool add_settings(Place **self, const Policy *policy, const char *text)
{
    bool any = false;
    g_auto(GStrv) settings = g_strsplit_set(text, " ;&?", -1);
    for (char **setting = settings; *setting; setting++) {
        char *sign = strchr(*setting, '=');
        if (!sign)
            continue;
        *sign = '\0';
        int part = place_part_named(policy, *setting);
        if (part != PLACE_HOST && part != PLACE_DATABASE)
            continue;
        place_add(self, part, sign + 1);
        any = true;
    }
    return any;
}

static bool add_url(Place **self, const Policy *policy, const char *url)
{
    url += g_str_has_prefix(url, "jdbc:") ? strlen("jdbc:") : 0;
    g_autofree char *scheme = g_strndup(url, strcspn(url, ":+"));
    const char *rest = strchr(url, ':');
    if (rest && is_one_of(scheme, "sqlite sqlite3 duckdb")) {
        add_until(self, PLACE_DATABASE, rest + 1 + strspn(rest + 1, "/"), "?");
        return true;
    }
    if (!rest || !g_str_has_prefix(rest, "://") || !list_has(policy->place_words.schemes, scheme))
        return false;

    const char *login_end = strrchr(rest, '@');
    const char *host = login_end ? login_end + 1 : rest + strlen("://");
    const char *path = host + strcspn(host, "/?;");
    add_until(self, PLACE_HOST, host + (*host == '['), *host == '[' ? "]" : ":/?;");
    if (*path == '/')
        add_until(self, PLACE_DATABASE, path + 1, "?;");
    add_settings(self, policy, path);
    return true;
}

bool place_add_connection(Place **self, const Policy *policy, const char *text)
{
    if (strnlen(text, CONNECTION_BYTES_MAX) == CONNECTION_BYTES_MAX)
        return false;
    bool starts_with_setting = text[strcspn(text, "= :/")] == '=' && g_ascii_isalpha(*text);
    return starts_with_setting ? add_settings(self, policy, text) : add_url(self, policy, text);
}

void place_add_value(Place **self, const Policy *policy, int part, const char *value)
{
    if (!value || place_add_connection(self, policy, value) || part < 0)
        return;
    if (strpbrk(value, "= \n") || strnlen(value, NAME_BYTES_MAX) == NAME_BYTES_MAX)
        return;

    bool is_address = part == PLACE_HOST && *value != '$' && *value != '/';
    g_autofree char *host = is_address ? host_of(value) : NULL;
    place_add(self, part, host ?: value);

    /* A database that is computed may turn out to be a whole address. */
    if (part == PLACE_DATABASE && *value == '$' && !place_part(*self, PLACE_HOST))
        place_add(self, PLACE_HOST, value);
}

bool operation_has_place(const Operation *self)
{
    EACH (const Target, target, self->targets)
        if (target->kind == TARGET_PATH)
            return false;
    return self->kind != OPERATION_UNREADABLE && (self->kind != OPERATION_RUN || self->creates);
}

void operation_locate(Operation *self, const Place *place)
{
    /* A database that is itself the target matters more than the one that the client opens. */
    bool targets_databases = streq(self->object, "database") && self->sql && self->targets->len;
    EACH (const Target, target, self->targets) {
        if (target->kind == TARGET_HOST)
            place_add(&self->place, PLACE_HOST, target->value);
        else if (targets_databases)
            place_add(&self->place, PLACE_DATABASE, target->value);
    }
    if (!place)
        return;

    for (int part = 0; part < PLACE_PART_COUNT; part++)
        if (part != PLACE_DATABASE || !targets_databases)
            place_add(&self->place, part, place->parts[part]);

    if (place->folders)
        set_text(&place_ensure(&self->place)->folders, place->folders);
    if (place->settings)
        set_text(&place_ensure(&self->place)->settings, place->settings);
    if (place->is_remote)
        place_ensure(&self->place)->is_remote = true;
    if (place->is_for_tests)
        place_ensure(&self->place)->is_for_tests = true;

    bool goes_out = self->kind == OPERATION_PUBLISH || self->kind == OPERATION_SEND;
    if (place->defaults_to_this_machine && !goes_out)
        place_ensure(&self->place)->defaults_to_this_machine = true;
}
