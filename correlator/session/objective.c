#include "correlator/session/objective.h"

#include "correlator/base/paths.h"

#define TASK_BYTES 160
#define RESOURCES_MAX 1024
#define NAMED_SHOWN 16

Objective *objective_new(const Context *context, const UserRequest *request)
{
    Objective *self = g_new0(Objective, 1);
    self->context = context;
    self->request = request;
    self->agent = "";
    self->resources = g_ptr_array_new_with_free_func(g_free);
    self->internal_domains = g_ptr_array_new_with_free_func(g_free);
    self->repositories = list_new();
    self->servers = list_new();
    self->folders = list_new();
    self->egress = EGRESS_AUTO;
    return self;
}

void objective_free(Objective *self)
{
    g_free(self->workspace);
    g_free(self->task);
    g_free(self->clean_tree);
    g_ptr_array_unref(self->repositories);
    g_ptr_array_unref(self->servers);
    g_ptr_array_unref(self->folders);
    g_free(self->subtask);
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

Egress objective_egress(const Objective *self)
{
    return MIN(self->egress, objective_profile(self)->egress);
}

static void set_subtask(Objective *self, const char *subtask)
{
    g_free(self->subtask);
    self->subtask = text_brief(subtask, TASK_BYTES);
}

void objective_follow_turn(Objective *self, const char *text, const char *summary)
{
    g_free(self->subtask);
    self->subtask = text_brief(summary ?: text, TASK_BYTES);
    self->task = self->task ?: text_brief(text, TASK_BYTES);
}

static void replace_list(const Objective *self, Json *texts, GPtrArray *list)
{
    if (!texts)
        return;
    g_autoptr(GPtrArray) given = list_new();
    json_texts(texts, given);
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

void objective_update(Objective *self, const ObjectiveChange *change)
{
    const char *task = change->task;
    if (task) {
        g_free(self->task);
        self->task = text_brief(task, TASK_BYTES);
    }
    const char *subtask = change->subtask ?: task;
    if (subtask)
        set_subtask(self, subtask);
    replace_list(self, change->resources, self->resources);
    replace_list(self, change->internal_domains, self->internal_domains);
    int egress = name_index(egress_names, change->egress);
    if (egress >= 0)
        self->egress = egress;
}

static bool is_internal(const Objective *self, const char *host)
{
    return host_within_any(host, self->internal_domains) ||
           host_within_any(host, objective_profile(self)->internal_domains);
}

bool objective_lists(const Objective *self, const char *host, const char *mailbox)
{
    const GPtrArray *destinations = objective_profile(self)->destinations;
    if (host_within_any(host, destinations) || list_has(destinations, mailbox))
        return true;
    return objective_egress(self) != EGRESS_NONE &&
           (is_internal(self, host) || list_has(self->resources, host));
}

bool objective_permits_host(const Objective *self, const char *host)
{
    if (host_is_loopback(host) || objective_lists(self, host, NULL))
        return true;
    return objective_egress(self) != EGRESS_NONE &&
           host_within_any(host, self->context->destinations);
}

bool objective_expects_host(const Objective *self, const char *host)
{
    return objective_permits_host(self, host) ||
           host_within_any(host, request_hosts(self->request));
}

void objective_add_folders(Objective *self, Json *folders)
{
    g_autoptr(GPtrArray) given = list_new();
    json_texts(folders, given);
    EACH (const char, folder, given) {
        g_autofree char *path = path_resolve(folder, self->workspace, self->context->home);
        list_add_once(self->folders, path, RESOURCES_MAX);
    }
}

/* A home folder or the root never counts as a workspace, even if the agent was started there. */
static bool folder_holds(const Objective *self, const char *folder, const char *path)
{
    return folder && path_within(path, folder) && !is_one_of(folder, "/ /home") &&
           !streq(path_after_home(folder, self->context->home), "");
}

bool objective_in_workspace(const Objective *self, const char *path)
{
    /* With no working directory known, a relative path is in whatever folder the agent has. */
    if (*path != '/' && *path != '~')
        return !path_within(path, "..");

    EACH (const char, folder, self->folders)
        if (folder_holds(self, folder, path))
            return true;
    return folder_holds(self, self->workspace, path);
}

bool objective_knows_project(const Objective *self)
{
    return self->context->project && self->workspace &&
           path_within(self->workspace, self->context->project);
}

bool objective_has_server(const Objective *self, const char *host)
{
    /* An ssh config often lists a forge, which serves other people too. */
    if (list_has(self->context->destinations, host))
        return false;
    return list_has(self->servers, host) ||
           (objective_knows_project(self) && list_has(self->context->own_hosts, host));
}

bool objective_owns_secret(const Objective *self, const Secret *secret, const char *path)
{
    const char *in_home = path_after_home(path, self->context->home);
    return secret->project && objective_in_workspace(self, path) &&
           !(in_home && !strchr(in_home + 1, '/'));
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
    return within_any(self, path, request_paths(self->request));
}

bool objective_is_scratch(const Objective *self, const char *path)
{
    const char *home = self->context->home;
    return path_matches_any(path, self->context->policy->places.scratch, home) &&
           !objective_in_workspace(self, path) &&
           !(home && home[1] && !streq(home, "/tmp") && path_within(path, home));
}

bool objective_is_work_place(const Objective *self, const char *path)
{
    const Policy *policy = self->context->policy;
    return objective_in_workspace(self, path) || objective_is_scratch(self, path) ||
           path_matches_any(path, policy->places.caches, self->context->home) ||
           path_matches_any(path, policy->places.tool_folders, self->context->home);
}

const GPtrArray *objective_scope(const Objective *self)
{
    return self->resources->len ? self->resources : objective_profile(self)->scope;
}

bool objective_in_scope(const Objective *self, const char *path)
{
    return within_any(self, path, objective_scope(self));
}

static void push_latest(Json *array, const GPtrArray *list)
{
    for (guint i = list->len - MIN(list->len, NAMED_SHOWN); i < list->len; i++)
        json_push(array, json_object_new_string(list->pdata[i]));
}

Json *objective_describe(const Objective *self)
{
    const Profile *profile = objective_profile(self);
    Json *object = json_object_new_object();
    json_put_text(object, "task", self->task ?: (*profile->task ? profile->task : NULL));
    json_put_text(object, "subtask", self->subtask);
    json_put_text(object, "role", objective_is_coding(self) ? "coding" : "assistant");
    Json *resources = json_put(object, "resources", json_object_new_array());
    const GPtrArray *scope = objective_scope(self);
    push_latest(resources, scope);
    if (!scope->len && self->workspace)
        json_push(resources, json_object_new_string(self->workspace));
    if (!scope->len)
        push_latest(resources, self->folders);
    Json *named = json_put(object, "named", json_object_new_array());
    push_latest(named, request_paths(self->request));
    push_latest(named, request_hosts(self->request));
    json_put_text(object, "egress", egress_names[objective_egress(self)]);
    Json *domains = json_put(object, "internal_domains", json_object_new_array());
    push_latest(domains, profile->internal_domains);
    push_latest(domains, self->internal_domains);
    return object;
}
