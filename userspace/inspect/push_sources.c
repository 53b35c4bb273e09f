#include "userspace/inspect/push_sources.h"

#define VALUED_OPTIONS "-o --push-option --repo --receive-pack --exec"

typedef struct {
    git_repository *repository;
    git_revwalk *walk;
    guint count;
} Sources;

static void add_glob(Sources *self, const char *pattern)
{
    git_revwalk_push_glob(self->walk, pattern);
    self->count++;
}

/* A refspec is [+]SOURCE[:DESTINATION]. One with no source removes a ref, and ":" sends all that
 * match. */
static void add_refspec(Sources *self, const char *refspec)
{
    refspec += *refspec == '+';
    g_autofree char *source = g_strndup(refspec, strcspn(refspec, ":"));
    g_autoptr(git_object) named = NULL;
    g_autoptr(git_object) commit = NULL;
    self->count++;
    if (streq(refspec, ":"))
        add_glob(self, "refs/heads/*");
    else if (strchr(source, '*'))
        add_glob(self, source);
    else if (*source && git_revparse_single(&named, self->repository, source) == 0 &&
             git_object_peel(&commit, named, GIT_OBJECT_COMMIT) == 0)
        git_revwalk_push(self->walk, git_object_id(commit));
}

static int add_by_setting(const git_config_entry *setting, void *sources)
{
    if (g_str_has_suffix(setting->name, ".push"))
        add_refspec(sources, setting->value);
    else if (streq(setting->value, "true"))
        add_glob(sources, "refs/*");
    else if (streq(setting->value, "matching"))
        add_refspec(sources, ":");
    return 0;
}

static void add_defaults(Sources *self, const char *remote)
{
    g_autofree char *name = remote ? g_regex_escape_string(remote, -1) : g_strdup("origin");
    g_autofree char *keys = g_strdup_printf("^(remote\\.%s\\.(push|mirror)|push\\.default)$", name);
    git_config *settings;
    if (git_repository_config_snapshot(&settings, self->repository) == 0) {
        git_config_foreach_match(settings, keys, add_by_setting, self);
        git_config_free(settings);
    }
    add_refspec(self, "HEAD");
}

void push_sources_add(git_repository *repository, const GPtrArray *words, git_revwalk *walk)
{
    Sources self = {repository, walk};
    const char *remote = NULL;
    guint i = 0;
    while (i < words->len && !is_one_of(words->pdata[i], "push send-pack"))
        i++;

    g_autoptr(GPtrArray) refspecs = g_ptr_array_new();
    for (i++; i < words->len; i++) {
        char *word = words->pdata[i];
        if (is_one_of(word, "-d --delete -n --dry-run"))
            return;
        if (is_one_of(word, VALUED_OPTIONS))
            i++;
        else if (is_one_of(word, "--all --branches"))
            add_glob(&self, "refs/heads/*");
        else if (is_one_of(word, "--tags --mirror"))
            add_glob(&self, streq(word, "--tags") ? "refs/tags/*" : "refs/*");
        else if (*word != '-' && !remote)
            remote = word;
        else if (*word != '-')
            g_ptr_array_add(refspecs, word);
    }
    EACH (const char, refspec, refspecs)
        add_refspec(&self, refspec);
    if (self.count == 0)
        add_defaults(&self, remote);
}
