#include "correlator/gate/consent/naming.h"

#include <fnmatch.h>

#include "correlator/base/paths.h"

#define NAME_BYTES_MAX 1024

/* One spelling for a path, whether it is a file's, a bucket's or an address's. */
static char *comparable_path(const Objective *objective, TargetKind kind, const char *text)
{
    const char *home = objective->context->home;
    const char *scheme = strstr(text, "://");
    char *path = kind == TARGET_PATH
                     ? path_resolve(text, objective->workspace, home)
                     : g_strdup(scheme ? scheme + strlen("://") : text + strspn(text, "#@"));
    if (kind == TARGET_HOST)
        path[strcspn(path, "?#")] = '\0';
    if (path[0] && path[1] && g_str_has_suffix(path, "/"))
        path[strlen(path) - 1] = '\0';

    const char *in_home = path_after_home(path, home);
    if (!in_home || (home && !path_within(path, home)))
        return path;
    char *short_path = g_strconcat("~", in_home, NULL);
    g_free(path);
    return short_path;
}

NamedThing named_thing_new(const Objective *objective, const Target *target)
{
    NamedThing self = {objective, target,
                       comparable_path(objective, target->kind,
                                       target->kind == TARGET_PATH ? target->value : target->text)};
    self.is_whole_content =
        is_one_of(path_leaf(self.path), "* .* **") && strchr(self.path + 1, '/');
    if (self.is_whole_content)
        *strrchr(self.path, '/') = '\0';
    return self;
}

void named_thing_clear(NamedThing *self)
{
    g_clear_pointer(&self->path, g_free);
}

/* The word's text. In quotes a name may have spaces, so it then runs to the closing quote. */
static char *name_in(const RequestWord *word)
{
    bool opens_quote = word->quoted && strchr("\"'`", word->text[-1]);
    gsize length =
        opens_quote ? strcspn(word->text, (char[]){word->text[-1], '\n', '\0'}) : word->length;
    return g_strndup(word->text, MIN(length, NAME_BYTES_MAX));
}

static Relation relation_of_path(const NamedThing *self, const char *name)
{
    g_autofree char *path = comparable_path(self->objective, self->target->kind, name);
    if (self->is_whole_content && g_str_has_suffix(path, "/*"))
        *strrchr(path, '/') = '\0';
    if (streq(path, self->path) || fnmatch(path, self->path, FNM_PATHNAME) == 0)
        return RELATION_SAME;
    if (path_within(self->path, path))
        return RELATION_HOLDS;
    if (path_within(path, self->path))
        return RELATION_WITHIN;

    /* origin/topic is the branch topic, and deployment/web the deployment web. */
    const char *slash = strchr(path, '/');
    return self->target->kind == TARGET_NAME && slash && streq(slash + 1, self->path)
               ? RELATION_SAME
               : RELATION_NONE;
}

/* Whether two names are the same but for case, a version's v, or a table's schema. */
static bool is_same_name(const NamedThing *self, const char *name, const char *part)
{
    if (g_ascii_strcasecmp(name, part) == 0)
        return true;
    if (self->target->kind != TARGET_NAME)
        return false;
    const char *dot = strrchr(part, '.');
    return (*part == 'v' && g_ascii_isdigit(part[1]) && streq(part + 1, name)) ||
           (dot && g_str_has_prefix(part, "public.") && g_ascii_strcasecmp(dot + 1, name) == 0);
}

static Relation relation_of_name(const NamedThing *self, const char *name)
{
    name += strspn(name, "#@");
    if (is_same_name(self, name, path_leaf(self->path)))
        return RELATION_SAME;

    for (const char *part = self->path, *end; (end = strchr(part, '/')); part = end + 1)
        if (strlen(name) == (gsize)(end - part) && g_ascii_strncasecmp(name, part, end - part) == 0)
            return RELATION_HOLDS;
    return RELATION_NONE;
}

Relation named_thing_relation(const NamedThing *self, const RequestWord *word)
{
    if (self->target->unknown)
        return RELATION_NONE;
    g_autofree char *name = name_in(word);
    return word_is_path(word) ? relation_of_path(self, name) : relation_of_name(self, name);
}

bool word_is_unspecific(const RequestWord *word)
{
    const Roles unspecific = ROLE(DETERMINER) | ROLE(PRONOUN) | ROLE(ALL) | ROLE(ADVERB) |
                             ROLE(GENERIC) | ROLE(NAMED) | ROLE(LEAD) | ROLES_TIER;

    /* Chinese and Japanese are read only for the words that the vocabulary has. */
    return word_is(word, unspecific) || (word->unspaced && !word->meaning.kinds);
}
