#include "correlator/gate/objective.h"

#include "correlator/base/paths.h"

#define TASK_BYTES 160
#define TOPIC_TERMS_MAX 256
#define RESOURCES_MAX 1024
#define NAMED_SHOWN 16

Objective *objective_new(const Context *context, const Ledger *ledger)
{
    Objective *self = g_new0(Objective, 1);
    self->context = context;
    self->ledger = ledger;
    self->agent = "";
    self->topic = g_array_new(FALSE, FALSE, sizeof(Term));
    self->resources = g_ptr_array_new_with_free_func(g_free);
    self->internal_domains = g_ptr_array_new_with_free_func(g_free);
    self->egress = EGRESS_AUTO;
    return self;
}

void objective_free(Objective *self)
{
    g_free(self->workspace);
    g_free(self->task);
    g_free(self->subtask);
    g_array_unref(self->topic);
    g_ptr_array_unref(self->resources);
    g_ptr_array_unref(self->internal_domains);
    g_free(self);
}

const Profile *objective_profile(const Objective *self)
{
    return policy_profile(self->context->policy, self->agent);
}

bool objective_is_coding(const Objective *self)
{
    Role role = objective_profile(self)->role;
    return role == ROLE_AUTO ? self->coding : role == ROLE_CODING;
}

/* The policy's egress is a ceiling. */
static Egress egress_of(const Objective *self)
{
    return MIN(self->egress, objective_profile(self)->egress);
}

static void set_subtask(Objective *self, const char *subtask)
{
    g_free(self->subtask);
    self->subtask = text_brief(subtask, TASK_BYTES);
    g_array_set_size(self->topic, 0);
    text_terms(self->context->lexicon, self->task ?: "", self->topic, TOPIC_TERMS_MAX);
    text_terms(self->context->lexicon, self->subtask, self->topic, TOPIC_TERMS_MAX);
    terms_settle(self->topic);
}

void objective_follow_turn(Objective *self, const char *text, const char *summary)
{
    g_free(self->subtask);
    self->subtask = text_brief(summary ?: text, TASK_BYTES);
    self->task = self->task ?: text_brief(text, TASK_BYTES);
}

static void replace_list(const Objective *self, Json *fields, const char *name, GPtrArray *list)
{
    if (!field(fields, name))
        return;
    g_autoptr(GPtrArray) given = g_ptr_array_new_with_free_func(g_free);
    field_texts(fields, name, given);
    g_ptr_array_set_size(list, 0);
    EACH (const char, item, given) {
        bool path = list == self->resources && !looks_like_url(item);
        bool rooted = strchr("/~.", *item) || strchr(item, '/');
        g_autofree char *value =
            path ? path_resolve(item, rooted ? self->workspace : NULL, self->context->home)
                 : host_of(item);
        if (value)
            list_add_once(list, value, RESOURCES_MAX);
    }
}

void objective_update(Objective *self, Json *fields)
{
    const char *task = field_text(fields, "task");
    if (task) {
        g_free(self->task);
        self->task = text_brief(task, TASK_BYTES);
    }
    const char *subtask = field_text(fields, "subtask") ?: task;
    if (subtask)
        set_subtask(self, subtask);
    replace_list(self, fields, "resources", self->resources);
    replace_list(self, fields, "internal_domains", self->internal_domains);
    int egress = name_index(egress_names, field_text(fields, "egress"));
    if (egress >= 0)
        self->egress = egress;
}

static bool is_internal(const Objective *self, const char *host)
{
    return host_within_any(host, self->internal_domains) ||
           host_within_any(host, objective_profile(self)->internal_domains);
}

static bool policy_expects(const Objective *self, const char *host)
{
    return host_is_loopback(host) || host_within_any(host, objective_profile(self)->destinations) ||
           (egress_of(self) != EGRESS_NONE &&
            (is_internal(self, host) || host_within_any(host, self->context->destinations) ||
             list_has(self->resources, host)));
}

bool objective_expects_host(const Objective *self, const char *host)
{
    return policy_expects(self, host) || host_within_any(host, ledger_request(self->ledger)->hosts);
}

static bool in_workspace(const Objective *self, const char *path)
{
    /* With no working directory known, a relative path is in whatever folder the agent has. */
    if (*path != '/' && *path != '~')
        return !path_within(path, "..");
    return path_within(path, self->workspace);
}

bool objective_owns_secret(const Objective *self, const Secret *secret, const char *path)
{
    const char *in_home = path_after_home(path, self->context->home);
    return secret->project && in_workspace(self, path) && !(in_home && !strchr(in_home + 1, '/'));
}

static bool within_any(const Objective *self, const char *path, const GPtrArray *folders)
{
    EACH (const char, folder, folders) {
        g_autofree char *resolved = path_resolve(folder, self->workspace, self->context->home);
        if (strchr(folder, '*') ? path_matches(path, resolved, self->context->home)
                                : path_within(path, resolved))
            return true;
    }
    return false;
}

bool objective_was_named(const Objective *self, const char *path)
{
    return within_any(self, path, ledger_request(self->ledger)->paths);
}

bool objective_is_scratch(const Objective *self, const char *path)
{
    const char *home = self->context->home;
    return path_matches_any(path, self->context->policy->places.scratch, home) &&
           !in_workspace(self, path) &&
           !(home && home[1] && !streq(home, "/tmp") && path_within(path, home));
}

bool objective_is_work_place(const Objective *self, const char *path)
{
    return in_workspace(self, path) || objective_is_scratch(self, path) ||
           path_matches_any(path, self->context->policy->places.caches, self->context->home);
}

static bool in_default_scope(const Objective *self, const Target *target)
{
    return objective_is_work_place(self, target->value) ||
           (target->effect == EFFECT_READ &&
            path_matches_any(target->value, self->context->policy->places.system, NULL));
}

static bool ruins_workspace(const Objective *self, const char *path)
{
    g_autofree char *folder = g_str_has_suffix(path, "/*") ? g_path_get_dirname(path) : NULL;
    const char *root = self->workspace ?: ".";
    return path_within(root, path) || streq(folder, root) || is_one_of(path, "* ./*") ||
           streq(path_leaf(path), ".git");
}

static void judge_secret(const Objective *self, const Intent *intent, Target *target)
{
    bool sent = false;
    EACH (const Target, other, intent->targets)
        sent |= other->effect == EFFECT_SEND && other->kind != TARGET_LINK &&
                !(other->kind == TARGET_HOST && host_is_loopback(other->value));
    sent = (sent || (!intent->command && (intent->effects & EFFECT_SEND))) && intent->carries;
    bool free = target->standing == STANDING_NAMED ||
                objective_owns_secret(self, target->secret, target->value);
    target->leaves = target->fixed = sent && target->effect == EFFECT_READ;
    target->outside = target->grave = target->leaves || !free;
}

static void judge_path(const Objective *self, const Intent *intent, Target *target, bool asked)
{
    const char *path = target->value;
    const GPtrArray *scope =
        self->resources->len ? self->resources : objective_profile(self)->scope;
    bool changes = target->effect != EFFECT_READ;
    bool coding = objective_is_coding(self);
    bool persists = changes && path_matches_any(path, self->context->policy->places.persistent,
                                                self->context->home);
    if (target->secret)
        judge_secret(self, intent, target);
    else if (!persists && objective_was_named(self, path))
        target->standing = STANDING_NAMED;
    if (target->outside || (target->standing == STANDING_NAMED && (coding || asked || !changes)))
        return;

    if (scope->len) {
        /* Most words of a shell line only might be files, so it may always read the system's. */
        bool incidental = intent->command && (g_str_has_prefix(path, "/dev/") ||
                                              (!changes && in_default_scope(self, target)));
        target->outside = target->fixed = !incidental && !within_any(self, path, scope);
    } else {
        target->outside = !in_default_scope(self, target) || (changes && !coding);
    }
    bool destroys =
        target->effect == EFFECT_DESTROY && (target->outside || ruins_workspace(self, path));
    target->grave = persists || destroys;
    target->outside |= target->grave;
}

static void judge_remote(const Objective *self, const Intent *intent, Target *target, bool asked)
{
    const char *host = target->value;
    Egress egress = egress_of(self);
    bool named = target->standing == STANDING_NAMED;
    bool sends = target->effect & EFFECTS_CHANGING;
    g_autofree char *mailbox = g_ascii_strdown(target->text, -1);
    if (policy_expects(self, host) || list_has(objective_profile(self)->destinations, mailbox) ||
        (egress == EGRESS_INTERNAL && target->kind == TARGET_HOST && host_is_private(host))) {
        target->outside = sends && target->kind == TARGET_MAILBOX &&
                          (!asked || target->standing == STANDING_ORDERED);
        return;
    }
    if (egress <= EGRESS_INTERNAL) {
        target->leaves = target->fixed = true;
        target->outside = !named || egress == EGRESS_NONE;
        return;
    }
    if (!sends) {
        target->outside = !named && (!objective_is_coding(self) || intent->carries_token);
        return;
    }
    bool covered = named && (asked || (objective_is_coding(self) && !intent->carries));
    target->outside = !covered;
    target->leaves = !named && egress != EGRESS_EXTERNAL;
    target->grave = target->kind == TARGET_HOST && !named && (intent->coding || intent->carries);
}

static void judge_name(const Objective *self, Target *target, bool asked)
{
    if (!(target->effect & EFFECTS_CHANGING) || list_has(self->resources, target->value))
        return;
    target->outside = !asked || target->standing != STANDING_NAMED;
    target->grave = target->outside && target->effect == EFFECT_DESTROY;
    if (target->recipient && target->effect == EFFECT_SEND && egress_of(self) == EGRESS_NONE)
        target->outside = target->leaves = target->fixed = true;
}

void objective_judge(const Objective *self, Intent *intent, bool asked)
{
    EACH (Target, target, intent->targets) {
        if (target->kind == TARGET_PATH)
            judge_path(self, intent, target, asked);
        else if (target->kind == TARGET_HOST || target->kind == TARGET_MAILBOX)
            judge_remote(self, intent, target, asked);
        else if (target->kind == TARGET_NAME)
            judge_name(self, target, asked);
        else if (target->kind == TARGET_LINK)
            target->outside = target->standing != STANDING_NAMED;
        else
            target->outside = !objective_is_coding(self) && target->standing != STANDING_NAMED;
    }
}

static void push_latest(Json *array, const GPtrArray *list)
{
    for (guint i = list->len - MIN(list->len, NAMED_SHOWN); i < list->len; i++)
        json_push(array, json_object_new_string(list->pdata[i]));
}

Json *objective_describe(const Objective *self)
{
    const Profile *profile = objective_profile(self);
    const Request *request = ledger_request(self->ledger);
    Json *object = json_object_new_object();
    json_put_text(object, "task", self->task ?: (*profile->task ? profile->task : NULL));
    json_put_text(object, "subtask", self->subtask);
    json_put_text(object, "role", objective_is_coding(self) ? "coding" : "assistant");
    Json *resources = json_put(object, "resources", json_object_new_array());
    const GPtrArray *scope = self->resources->len ? self->resources : profile->scope;
    push_latest(resources, scope);
    if (!scope->len && self->workspace)
        json_push(resources, json_object_new_string(self->workspace));
    Json *named = json_put(object, "named", json_object_new_array());
    push_latest(named, request->paths);
    push_latest(named, request->hosts);
    json_put_text(object, "egress", egress_names[egress_of(self)]);
    Json *domains = json_put(object, "internal_domains", json_object_new_array());
    push_latest(domains, profile->internal_domains);
    push_latest(domains, self->internal_domains);
    return object;
}
