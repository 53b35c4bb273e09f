#include "correlator/policy/policy.h"

#include <fnmatch.h>

#include "correlator/base/paths.h"
#include "correlator/policy/finding_names.h"
#include "correlator/policy/layers.h"
#include "correlator/policy/values.h"
#include "correlator/policy/verbs.h"

EMBED_TEXT(default_policy, "correlator/policy/default.policy");
/* The order matters: of two rows that fit equally well, the later counts. */
/* clang-format off */
EMBED_TEXT(default_programs, "correlator/policy/programs.policy"
           FOLLOWED_BY("correlator/policy/programs/version_control.policy")
           FOLLOWED_BY("correlator/policy/programs/clouds.policy")
           FOLLOWED_BY("correlator/policy/programs/infrastructure.policy")
           FOLLOWED_BY("correlator/policy/programs/databases.policy")
           FOLLOWED_BY("correlator/policy/programs/packages.policy")
           FOLLOWED_BY("correlator/policy/programs/host.policy")
           FOLLOWED_BY("correlator/policy/programs/options.policy")
           FOLLOWED_BY("correlator/policy/programs/words.policy")
           FOLLOWED_BY("correlator/policy/programs/passwords.policy")
           FOLLOWED_BY("correlator/policy/programs/places.policy"));
/* clang-format on */

/* Every struct for a section with a name starts with this member. */
typedef struct {
    char *name;
} NamedSection;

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
        if (value_is_text(key->type))
            *value = g_strdup(*value ?: "");
        else if (value_is_list(key->type))
            *value = *value ? g_ptr_array_copy(*value, copy_text, NULL)
                            : g_ptr_array_new_with_free_func(g_free);
    }
}

static void section_clear(const PolicyGroup *group, void *section)
{
    for (const PolicyKey *key = group->keys; key->name; key++) {
        void **value = member(section, key->offset);
        if (value_is_text(key->type))
            g_free(*value);
        else if (value_is_list(key->type))
            g_ptr_array_unref(*value);
    }
}

static GPtrArray **named_sections(const Policy *self, const PolicyGroup *group)
{
    return member(self, group->named);
}

/*
 * The index of the first section that a user's file may change. Its [program] sections are added
 * beside the built-in ones, so that `=` never drops a built-in row.
 */
static guint first_own_section(const Policy *self, const PolicyGroup *group)
{
    return streq(group->name, "program") ? self->built_in_programs : 0;
}

/*
 * Finds the section, or creates it. A new named section starts as a copy of the group's unnamed
 * one.
 */
static void *section_for(Policy *self, const PolicyGroup *group, const char *name)
{
    void *unnamed = group->unnamed == ABSENT ? NULL : member(self, group->unnamed);
    if (!name)
        return unnamed;

    const GPtrArray *sections = *named_sections(self, group);
    for (guint i = first_own_section(self, group); i < sections->len; i++)
        if (streq(((NamedSection *)sections->pdata[i])->name, name))
            return sections->pdata[i];

    NamedSection *section = g_malloc0(group->size);
    section_init(group, section, unnamed);
    section->name = g_strdup(name);
    if (streq(group->name, "rule"))
        ((Rule *)section)->decision = RULE_UNSET;
    if (streq(group->name, "alert"))
        ((Alert *)section)->level = CONFIDENCE_MEDIUM - CONFIDENCE_LOW;
    g_ptr_array_add(*named_sections(self, group), section);
    return section;
}

/* The state of applying one file on top of a policy. */
typedef struct {
    Policy *policy;
    bool built_in;
    bool stored;        /* its mistakes are passed over */
    GHashTable *set_on; /* the place of a value → the KeyLine that set it */
} Overlay;

static bool apply_line(Overlay *overlay, const KeyLine *line, GError **error)
{
    const PolicyGroup *group = policy_group_find(line->group, line->name, error);
    if (!group || !line->key)
        return group != NULL;
    const PolicyKey *key = policy_key_find(group, line->key, error);
    if (!key)
        return false;

    void *place = member(section_for(overlay->policy, group, line->name), key->offset);
    const KeyLine *earlier = g_hash_table_lookup(overlay->set_on, place);
    if (earlier && !line->adds)
        return fail(error, "\"%s\" is already set on line %u%s", key->name, earlier->line,
                    value_is_list(key->type) ? "; use += to add to a list" : "");
    g_hash_table_insert(overlay->set_on, place, (void *)line);
    return policy_value_read(key, line, overlay->built_in, place, error);
}

/*
 * A suppression must be narrow and give its reason, because one that hid a whole kind of finding
 * would soon hide a real attack.
 */
static bool check_suppression(const Suppression *rule, GError **error)
{
    if (!*rule->reason || !(rule->subjects->len || rule->programs->len))
        return fail(error, "[suppress %s] needs a reason, and subjects or programs", rule->name);
    if (!is_one_of(rule->kind, FINDING_KIND_NAMES))
        return fail(error, "[suppress %s] needs a kind, one of:%s", rule->name, FINDING_KIND_NAMES);
    return true;
}

static bool check_rule(const Rule *rule, GError **error)
{
    if (!*rule->command == !*rule->tool)
        return fail(error, "[rule %s] needs either a command or a tool", rule->name);
    if (rule->decision == RULE_UNSET)
        return fail(error, "[rule %s] needs a decision: allow, ask or deny", rule->name);

    /* A value's lines are joined, so two commands on two lines would be one that fits nothing. */
    EACH (const char, pattern, rule->except)
        if (*rule->command && g_regex_match_simple("^(\\w+) .* \\1 ", pattern, 0, 0))
            return fail(error, "[rule %s] needs a comma between the commands of its `except`",
                        rule->name);
    return true;
}

static bool check_alert(const Alert *alert, GError **error)
{
    if (!*alert->webhook == !*alert->command)
        return fail(error, "[alert %s] needs either a webhook or a command", alert->name);
    const char *scheme = g_uri_peek_scheme(alert->webhook);
    if (*alert->webhook && !is_one_of(scheme, "http https"))
        return fail(error, "the webhook of [alert %s] must start with https:// or http://",
                    alert->name);
    return true;
}

/*
 * Only the user's own secrets must have paths or addresses. The built-in [secret workspace] has
 * neither.
 */
static bool check_secret(const Policy *self, const Secret *secret, GError **error)
{
    guint index;
    g_ptr_array_find(self->secrets, secret, &index);
    if (index < self->built_in_secrets || secret->paths->len || secret->addresses->len)
        return true;
    return fail(error, "[secret %s] needs paths or addresses", secret->name);
}

static bool check_section(Policy *self, const KeyLine *heading, GError **error)
{
    const PolicyGroup *group = policy_group_find(heading->group, heading->name, NULL);
    if (!group)
        return true;
    if (streq(group->name, "suppress"))
        return check_suppression(section_for(self, group, heading->name), error);
    if (streq(group->name, "rule"))
        return check_rule(section_for(self, group, heading->name), error);
    if (streq(group->name, "alert"))
        return check_alert(section_for(self, group, heading->name), error);
    if (streq(group->name, "secret"))
        return check_secret(self, section_for(self, group, heading->name), error);
    return true;
}

/*
 * Files are applied in passes. Unnamed sections go first wherever they stand, because each [agent
 * NAME] starts as a copy of [agent].
 */
typedef enum { PASS_UNNAMED, PASS_NAMED, PASS_CHECK, PASS_COUNT } Pass;

static bool apply_in_pass(Overlay *overlay, Pass pass, const KeyLine *line, GError **error)
{
    if (pass == PASS_CHECK)
        return line->key || overlay->built_in || check_section(overlay->policy, line, error);
    bool due = (line->name != NULL) == (pass == PASS_NAMED);
    return !due || apply_line(overlay, line, error);
}

static bool apply_layer(Overlay overlay, Pass pass, const Layer *layer, GError **error)
{
    g_autoptr(GHashTable) set_on = g_hash_table_new(NULL, NULL);
    overlay.set_on = set_on;
    EACH (const KeyLine, line, layer->lines) {
        if (apply_in_pass(&overlay, pass, line, overlay.stored ? NULL : error) || overlay.stored)
            continue;
        g_prefix_error(error, "%s:%u: ", layer->origin, line->line);
        return false;
    }
    return true;
}

static bool apply_layers(Overlay overlay, const GPtrArray *layers, GError **error)
{
    for (Pass pass = 0; pass < PASS_COUNT; pass++)
        EACH (const Layer, layer, layers)
            if (!apply_layer(overlay, pass, layer, error))
                return false;
    return true;
}

/* Takes over `lines`, which are NULL after an error. */
static bool apply_built_in(Policy *self, GPtrArray *lines, const char *origin, GError **error)
{
    g_autoptr(GPtrArray) own = lines;
    g_autoptr(GPtrArray) layers = g_ptr_array_new();
    g_ptr_array_add(layers, &(Layer){(char *)origin, NULL, own});
    return own && apply_layers((Overlay){self, .built_in = true}, layers, error);
}

static bool apply_built_in_text(Policy *self, const char *text, const char *origin, GError **error)
{
    return apply_built_in(self, keyfile_parse(text, origin, error), origin, error);
}

static void index_programs(Policy *self)
{
    EACH (Program, program, self->programs) {
        g_autoptr(GPtrArray) names = list_new();
        keyfile_split(program->name, names);
        EACH (const char, name, names) {
            GPtrArray *sections = g_hash_table_lookup(self->programs_by_name, name);
            if (!sections) {
                sections = g_ptr_array_new();
                g_hash_table_insert(self->programs_by_name, g_strdup(name), sections);
            }
            g_ptr_array_add(sections, program);
        }
    }
}

static void policy_clear(void *data)
{
    Policy *self = data;
    for (const PolicyGroup *group = policy_groups; group->name; group++) {
        if (group->unnamed != ABSENT)
            section_clear(group, member(self, group->unnamed));
        if (group->named == ABSENT)
            continue;
        EACH (NamedSection, section, *named_sections(self, group)) {
            section_clear(group, section);
            g_free(section->name);
        }
        g_ptr_array_unref(*named_sections(self, group));
    }
    g_hash_table_unref(self->programs_by_name);
    g_free(self->text);
    g_free(self->digest);
}

static Policy *build(const char *text, const char *origin, bool stored, GError **error)
{
    g_autoptr(Policy) self = g_atomic_rc_box_new0(Policy);
    for (const PolicyGroup *group = policy_groups; group->name; group++) {
        if (group->unnamed != ABSENT)
            section_init(group, member(self, group->unnamed), NULL);
        if (group->named != ABSENT)
            *named_sections(self, group) = g_ptr_array_new_with_free_func(g_free);
    }
    self->programs_by_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);

    if (!apply_built_in(self, verbs_list(VERBS_IN_TOOL_NAMES), "verbs.txt", error) ||
        !apply_built_in_text(self, default_policy, "default.policy", error) ||
        !apply_built_in_text(self, default_programs, "programs.policy", error))
        return NULL;
    self->built_in_secrets = self->secrets->len;
    self->built_in_programs = self->programs->len;

    g_autoptr(GPtrArray) layers = layers_parse(text ?: "", origin, error);
    if (!layers || !apply_layers((Overlay){self, .stored = stored}, layers, error))
        return NULL;
    index_programs(self);
    self->text = layers_text_to_store(layers);
    self->digest = layers_digest(layers);
    return g_steal_pointer(&self);
}

Policy *policy_new(const char *text, const char *origin, GError **error)
{
    return build(text, origin, false, error);
}

Policy *policy_new_stored(const char *text, GError **error)
{
    return build(text, "the stored policy", true, error);
}

Policy *policy_ref(Policy *self)
{
    return g_atomic_rc_box_acquire(self);
}

void policy_unref(Policy *self)
{
    g_atomic_rc_box_release_full(self, policy_clear);
}

const char *policy_default_text(void)
{
    return default_policy;
}

const char *policy_programs_text(void)
{
    return default_programs;
}

/*
 * If the name is not in the table, it is tried without its version: pip3.12 is pip, and psql-16 is
 * psql.
 */
const GPtrArray *policy_programs(const Policy *self, const char *program)
{
    const GPtrArray *sections = g_hash_table_lookup(self->programs_by_name, program);
    gsize length = strlen(program);
    while (!sections && length > 0 && strchr(G_CSET_DIGITS ".-", program[length - 1]))
        length--;
    if (!program[length])
        return sections;

    g_autofree char *unversioned = g_strndup(program, length);
    return g_hash_table_lookup(self->programs_by_name, unversioned);
}

static void describe_section(GString *out, const PolicyGroup *group, const char *name,
                             const void *section)
{
    g_string_append_printf(out, "%s[%s%s%s]\n", out->len ? "\n" : "", group->name, name ? " " : "",
                           name ?: "");
    for (const PolicyKey *key = group->keys; key->name; key++) {
        const void *place = member(section, key->offset);
        bool unused = streq(group->name, "program") && (*(GPtrArray *const *)place)->len == 0;
        if (!unused)
            policy_value_write(key, place, out);
    }
}

char *policy_describe(const Policy *self)
{
    GString *out = g_string_new(NULL);
    for (const PolicyGroup *group = policy_groups; group->name; group++) {
        if (group->unnamed != ABSENT)
            describe_section(out, group, NULL, member(self, group->unnamed));
        if (group->named == ABSENT)
            continue;

        const GPtrArray *sections = *named_sections(self, group);
        for (guint i = first_own_section(self, group); i < sections->len; i++)
            describe_section(out, group, ((NamedSection *)sections->pdata[i])->name,
                             sections->pdata[i]);
    }
    return g_string_free(out, FALSE);
}

static bool name_matches(const char *pattern, const char *name)
{
    if (*pattern != *name && *pattern != '*')
        return false;
    return streq(pattern, name) || (strchr(pattern, '*') && fnmatch(pattern, name, 0) == 0);
}

const char *policy_mode_name(const Policy *self)
{
    EACH (const Profile, profile, self->profiles)
        if (profile->mode != self->agent.mode)
            return "mixed";
    return self->agent.mode == MODE_OBSERVE ? "observe" : "enforce";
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
    PathSubject subject = path_subject(path, home);
    EACH (const Secret, secret, self->secrets)
        if (path_subject_matches_any(&subject, secret->paths) &&
            !path_subject_matches_any(&subject, secret->except))
            return secret;
    return NULL;
}

const Secret *policy_secret_in(const Policy *self, const char *path, const char *home)
{
    const Secret *secret = policy_secret_at(self, path, home);
    const char *leaf = path_leaf(path);
    gsize length = strlen(leaf);
    bool in_home = leaf > path && path_after_home(path, home) == leaf - 1;
    if (secret || *leaf != '.' || !in_home || streq(leaf, ".config") ||
        path_matches_any(path, self->places.caches, home) ||
        path_matches_any(path, self->places.tool_folders, home))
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
