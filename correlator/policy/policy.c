#include "correlator/policy/policy.h"

#include <fnmatch.h>

#include "correlator/base/keyfile.h"
#include "correlator/base/paths.h"
#include "correlator/policy/finding_names.h"
#include "correlator/policy/schema.h"

EMBED_TEXT(default_policy, "correlator/policy/default.policy");

/* How every section with a name begins. */
typedef struct {
    char *name;
} Named;

static void *member(const void *section, size_t offset)
{
    return (char *)section + offset;
}

static void *copy_text(const void *text, void *unused)
{
    return g_strdup(text);
}

/* Gives a section its own lists and texts, copied from `model` if there is one. */
static void section_init(const PolicyGroup *group, void *section, const void *model)
{
    if (model)
        memcpy(section, model, group->size);
    for (const PolicyKey *key = group->keys; key->name; key++) {
        void **value = member(section, key->offset);
        if (key->type == VALUE_TEXT)
            *value = g_strdup(*value ?: "");
        else if (key->type >= VALUE_LIST)
            *value = *value ? g_ptr_array_copy(*value, copy_text, NULL)
                            : g_ptr_array_new_with_free_func(g_free);
    }
}

static void section_clear(const PolicyGroup *group, void *section)
{
    for (const PolicyKey *key = group->keys; key->name; key++) {
        void **value = member(section, key->offset);
        if (key->type == VALUE_TEXT)
            g_free(*value);
        else if (key->type >= VALUE_LIST)
            g_ptr_array_unref(*value);
    }
}

static GPtrArray **named_sections(const Policy *self, const PolicyGroup *group)
{
    return member(self, group->named);
}

/* A named section at first equals the group's unnamed one. */
static void *section_for(Policy *self, const PolicyGroup *group, const char *name)
{
    void *unnamed = group->unnamed == ABSENT ? NULL : member(self, group->unnamed);
    if (!name)
        return unnamed;
    EACH (Named, section, *named_sections(self, group))
        if (streq(section->name, name))
            return section;
    Named *section = g_malloc0(group->size);
    section_init(group, section, unnamed);
    section->name = g_strdup(name);
    g_ptr_array_add(*named_sections(self, group), section);
    return section;
}

static bool apply_line(Policy *self, const KeyLine *line, GHashTable *set_on, GError **error)
{
    const PolicyGroup *group = policy_group_find(line->group, line->name, error);
    if (!group || !line->key)
        return group != NULL;
    const PolicyKey *key = policy_key_find(group, line->key, error);
    if (!key)
        return false;
    void *place = member(section_for(self, group, line->name), key->offset);
    const KeyLine *earlier = g_hash_table_lookup(set_on, place);
    if (earlier && !line->adds)
        return fail(error, "\"%s\" is already set on line %u%s", key->name, earlier->line,
                    key->type >= VALUE_LIST ? "; use += to add to a list" : "");
    g_hash_table_insert(set_on, place, (void *)line);
    return policy_value_read(key, line->value, line->adds, place, error);
}

/* A rule that hid all of one kind, or gave no reason, would soon hide a real attack. */
static bool check_suppression(Policy *self, const KeyLine *heading, GError **error)
{
    const Suppression *rule =
        section_for(self, policy_group_find("suppress", "", NULL), heading->name);
    if (!*rule->reason || !(rule->subjects->len || rule->programs->len))
        return fail(error, "[suppress %s] needs a reason, and subjects or programs", rule->name);
    return is_one_of(rule->kind, FINDING_KIND_NAMES) ||
           fail(error, "[suppress %s] needs a kind, one of:%s", rule->name, FINDING_KIND_NAMES);
}

static bool apply(Policy *self, const char *text, const char *origin, GError **error)
{
    g_autoptr(GPtrArray) lines = keyfile_parse(text, origin, error);
    if (!lines)
        return false;
    g_autoptr(GHashTable) set_on = g_hash_table_new(NULL, NULL);
    /* [agent] goes first wherever it stands, because each [agent NAME] starts from it. */
    for (int pass = 0; pass < 3; pass++) {
        EACH (const KeyLine, line, lines) {
            bool checked = pass == 2 && !line->key && streq(line->group, "suppress");
            if (checked ? check_suppression(self, line, error)
                        : (line->name != NULL) != pass || apply_line(self, line, set_on, error))
                continue;
            g_prefix_error(error, "%s:%u: ", origin, line->line);
            return false;
        }
    }
    return true;
}

static void policy_clear(void *data)
{
    Policy *self = data;
    for (const PolicyGroup *group = policy_groups; group->name; group++) {
        if (group->unnamed != ABSENT)
            section_clear(group, member(self, group->unnamed));
        if (group->named == ABSENT)
            continue;
        EACH (Named, section, *named_sections(self, group)) {
            section_clear(group, section);
            g_free(section->name);
        }
        g_ptr_array_unref(*named_sections(self, group));
    }
    g_free(self->text);
}

Policy *policy_new(const char *text, const char *origin, GError **error)
{
    g_autoptr(Policy) self = g_rc_box_new0(Policy);
    self->text = g_strdup(text ?: "");
    for (const PolicyGroup *group = policy_groups; group->name; group++) {
        if (group->unnamed != ABSENT)
            section_init(group, member(self, group->unnamed), NULL);
        if (group->named != ABSENT)
            *named_sections(self, group) = g_ptr_array_new_with_free_func(g_free);
    }
    if (!apply(self, default_policy, "default.policy", error) ||
        !apply(self, self->text, origin, error))
        return NULL;
    return g_steal_pointer(&self);
}

Policy *policy_ref(Policy *self)
{
    return g_rc_box_acquire(self);
}

void policy_unref(Policy *self)
{
    g_rc_box_release_full(self, policy_clear);
}

const char *policy_default_text(void)
{
    return default_policy;
}

static void describe_section(GString *out, const PolicyGroup *group, const char *name,
                             const void *section)
{
    g_string_append_printf(out, "%s[%s%s%s]\n", out->len ? "\n" : "", group->name, name ? " " : "",
                           name ?: "");
    for (const PolicyKey *key = group->keys; key->name; key++)
        policy_value_write(key, member(section, key->offset), out);
}

char *policy_describe(const Policy *self)
{
    GString *out = g_string_new(NULL);
    for (const PolicyGroup *group = policy_groups; group->name; group++) {
        if (group->unnamed != ABSENT)
            describe_section(out, group, NULL, member(self, group->unnamed));
        if (group->named != ABSENT)
            EACH (Named, section, *named_sections(self, group))
                describe_section(out, group, section->name, section);
    }
    return g_string_free(out, FALSE);
}

static bool name_matches(const char *pattern, const char *name)
{
    if (*pattern != *name && *pattern != '*')
        return false;
    return streq(pattern, name) || (strchr(pattern, '*') && fnmatch(pattern, name, 0) == 0);
}

const Profile *policy_profile(const Policy *self, const char *agent)
{
    EACH (const Profile, profile, self->profiles)
        if (name_matches(profile->name, agent))
            return profile;
    return &self->agent;
}

const Secret *policy_secret(const Policy *self, const char *name)
{
    EACH (const Secret, secret, self->secrets)
        if (streq(secret->name, name))
            return secret;
    g_assert_not_reached();
}

const Secret *policy_secret_at(const Policy *self, const char *path, const char *home)
{
    EACH (const Secret, secret, self->secrets)
        if (path_matches_any(path, secret->paths, home) &&
            !path_matches_any(path, secret->except, home))
            return secret;
    return NULL;
}

const Secret *policy_secret_in(const Policy *self, const char *path, const char *home)
{
    const Secret *secret = policy_secret_at(self, path, home);
    const char *leaf = path_leaf(path);
    gsize length = strlen(leaf);
    if (secret || *leaf != '.' || !path_after_home(path, home) || streq(leaf, ".config") ||
        path_matches_any(path, self->places.caches, home))
        return secret;
    EACH (const Secret, candidate, self->secrets)
        EACH (const char, pattern, candidate->paths)
            if (strncmp(pattern, leaf, length) == 0 && pattern[length] == '/')
                return candidate;
    return NULL;
}

bool policy_lists(const GPtrArray *names, const char *name)
{
    EACH (const char, pattern, names)
        if (name_matches(pattern, name))
            return true;
    return false;
}
