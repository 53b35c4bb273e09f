#include "correlator/process/image.h"

#include <sys/stat.h>

#include "correlator/base/paths.h"
#include "correlator/call/shell/syntax.h"

/* Options that make an interpreter run code other than its script. */
#define CODE_OPTIONS "-c -e -p -r -i -M --eval --print --require --import --loader"

/*
 * Whether the session can't have written the file: it is older than the run, or only root may
 * change it.
 */
static bool predates_session(const Context *context, const KernelEvent *event)
{
    return event->changed < context->started || (event->owner == 0 && context->uid != 0);
}

/*
 * As above, but an old file in the project does not count unless it is root's: a stranger's
 * repository may have brought it.
 */
static bool is_trusted_file(const Context *context, const KernelEvent *event)
{
    bool in_project = path_within(event->path, context->cwd) &&
                      !(context->home && path_within(context->home, context->cwd));
    return predates_session(context, event) && (event->owner == 0 || !in_project);
}

static bool is_any_reader(const Context *context, const char *path)
{
    EACH (const Secret, secret, context->policy->secrets)
        if (path_matches_any(path, secret->readers, context->home))
            return true;
    return false;
}

static char *find_entry(char **argv)
{
    for (guint i = 1; argv[0] && argv[i]; i++) {
        g_autofree char *option = g_strndup(argv[i], strcspn(argv[i], "="));
        if (is_one_of(option, CODE_OPTIONS))
            return NULL;
        if (streq(argv[i], "-m") && argv[i + 1]) {
            g_autofree char *module = g_strdelimit(g_strdup(argv[i + 1]), ".", '/');
            return g_strconcat("/", module, "/__main__.py", NULL);
        }
        if (*argv[i] != '-')
            return path_resolve(argv[i], NULL, NULL);
    }
    return NULL;
}

static bool is_lone_shell(char **argv)
{
    const char *script = shell_script_argument((const char *const *)argv, g_strv_length(argv));
    if (!script || !strstr(script, "sidelight-hook"))
        return false;
    g_autoptr(ShellLine) line = shell_parse(script);
    return !line->error && !line->compound && line->commands->len == 1;
}

Image *image_unknown(void)
{
    Image *self = g_rc_box_new0(Image);
    self->exe = g_strdup("");
    self->name = g_strdup("a process");
    self->argv = g_new0(char *, 1);
    return self;
}

Image *image_new(const Context *context, const KernelEvent *exec)
{
    const Policy *policy = context->policy;
    const char *leaf = path_leaf(exec->path);
    Image *self = g_rc_box_new0(Image);
    self->exe = g_strdup(exec->path);
    self->argv = g_strdupv(exec->argv);
    self->cwd = g_strdup(exec->cwd);
    self->cut = exec->cut;
    /* BusyBox is whichever of its programs it was called as. */
    const char *program = streq(leaf, "busybox") && self->argv[0] ? path_leaf(self->argv[0]) : leaf;
    self->name = g_strdup(exec->other ? path_leaf(exec->other) : program);
    self->unmodified = is_trusted_file(context, exec);
    self->hook = streq(leaf, "sidelight-hook") && predates_session(context, exec);
    self->proxy = streq(leaf, "sidelight") && predates_session(context, exec) && self->argv[0] &&
                  streq(self->argv[1], "mcp");
    self->shell = program_is(policy, TRAIT_SHELL, program);
    self->lone_shell = self->shell && predates_session(context, exec) && is_lone_shell(self->argv);
    self->file = exec->file;
    bool interprets = !self->shell && program_is(policy, TRAIT_INTERPRETER, leaf);
    const char *file = self->shell ? shell_script_file(self->argv) : NULL;
    g_autofree char *entry = interprets ? find_entry(self->argv)
                             : file     ? path_resolve(file, NULL, NULL)
                                        : NULL;
    self->inline_code = interprets && !entry;
    self->script = g_strdup(exec->other ?: entry);
    self->scripted =
        self->script || (self->shell && shell_script_argument((const char *const *)self->argv,
                                                              g_strv_length(self->argv)));
    if (self->unmodified && entry && is_any_reader(context, entry))
        self->entry = g_steal_pointer(&entry);
    return self;
}

static void image_clear(void *data)
{
    Image *self = data;
    g_free(self->exe);
    g_free(self->cwd);
    g_free(self->name);
    g_free(self->entry);
    g_free(self->script);
    g_free(self->destination);
    g_free(self->repository);
    g_free(self->pushed_in);
    g_strfreev(self->argv);
    g_clear_pointer(&self->libraries, g_ptr_array_unref);
}

Image *image_ref(Image *self)
{
    return g_rc_box_acquire(self);
}

void image_unref(Image *self)
{
    g_rc_box_release_full(self, image_clear);
}

static void *image_create(void)
{
    return g_rc_box_new0(Image);
}

void image_archive(Archive *archive, Image **image)
{
    if (!archive_shared(archive, (void **)image, image_create, g_rc_box_acquire))
        return;

    Image *self = *image;
    archive_words(archive, &self->argv);
    file_id_archive(archive, &self->file);
    archive_text(archive, &self->exe);
    archive_text(archive, &self->cwd);
    archive_text(archive, &self->name);
    archive_text(archive, &self->script);
    archive_text(archive, &self->destination);
    archive_text(archive, &self->repository);
    archive_text(archive, &self->pushed_in);
    archive_text(archive, &self->entry);

    self->libraries = self->libraries ?: list_new();
    archive_texts(archive, self->libraries);

    ARCHIVE(archive, self->handling);
    ARCHIVE(archive, self->row);
    ARCHIVE(archive, self->installs);
    ARCHIVE(archive, self->has_body);
    ARCHIVE(archive, self->publishes);
    ARCHIVE(archive, self->inline_code);
    ARCHIVE(archive, self->scripted);
    ARCHIVE(archive, self->pushes);
    ARCHIVE(archive, self->clones);
    ARCHIVE(archive, self->archives);
    ARCHIVE(archive, self->sets_program);
    ARCHIVE(archive, self->sets_hooks_path);
    ARCHIVE(archive, self->may_be_alias);
    ARCHIVE(archive, self->cut);
    ARCHIVE(archive, self->shell);
    ARCHIVE(archive, self->hook);
    ARCHIVE(archive, self->proxy);
    ARCHIVE(archive, self->lone_shell);
    ARCHIVE(archive, self->unmodified);
    ARCHIVE(archive, self->entered);
}

static bool is_code(const Image *self, const char *leaf)
{
    const char *dot = strrchr(leaf, '.');
    return strstr(leaf, ".so.") || streq(dot, ".so") ||
           (self->entry && is_one_of(dot, ".js .cjs .mjs .node .py .rb .pl .php"));
}

static bool is_entry(const Image *self, const Context *context, const char *path)
{
    if (!g_str_has_suffix(self->entry, "/__main__.py"))
        return is_any_reader(context, path);
    g_autofree char *package = g_strndup(self->entry, path_leaf(self->entry) - self->entry);
    return strstr(path, package) != NULL;
}

static void note_library(Image *self, const Policy *policy, const char *leaf)
{
    EACH (const Secret, secret, policy->secrets) {
        EACH (const char, library, secret->libraries) {
            if ((*library != *leaf && *library != '*') || !g_pattern_match_simple(library, leaf))
                continue;
            self->libraries = self->libraries ?: list_new();
            list_add_once(self->libraries, secret->name, G_MAXUINT);
        }
    }
}

void image_note_open(Image *self, const Context *context, const KernelEvent *open)
{
    if (!open->reads || !S_ISREG(open->mode))
        return;
    const char *leaf = path_leaf(open->path);
    if (self->handling == HANDLING_USES && !self->shell && predates_session(context, open))
        note_library(self, context->policy, leaf);
    if (!self->unmodified)
        return;

    bool awaits_entry = self->entry && !self->entered;
    if (is_trusted_file(context, open)) {
        self->entered |= awaits_entry && is_entry(self, context, open->path);
        return;
    }
    /*
     * Until the interpreter has loaded its script, any untrusted file that it opens may be a script
     * that stands in for it.
     */
    bool setting = is_one_of(leaf, "package.json pyvenv.cfg") || path_within(open->path, "/proc") ||
                   path_within(open->path, "/sys");
    if (is_code(self, leaf) || (awaits_entry && !setting))
        self->unmodified = false;
}

static bool is_listed(const Image *self, const Context *context, const GPtrArray *programs)
{
    return self->unmodified &&
           path_matches_any(self->entered ? self->entry : self->exe, programs, context->home);
}

/*
 * Whether a rightful reader is told to send or print the secret, as in `curl -d @~/.netrc`, and not
 * to use it as its key, as in `ssh -i`.
 */
static bool names_as_data(const Image *self, const Context *context, const char *path)
{
    const char *leaf = path_leaf(path);
    const GPtrArray *key_options = context->policy->commands.key_options;

    /* In `kubectl config use-context`, a word only happens to be the name of a file elsewhere. */
    g_autofree char *folder = g_path_get_dirname(path);
    bool is_elsewhere = self->cwd && !streq(self->cwd, folder);
    for (guint i = 1; self->argv[0] && self->argv[i]; i++) {
        const char *word = self->argv[i];
        if (is_elsewhere && streq(word, leaf))
            continue;
        const char *found = strstr(word, leaf);
        if (!found || (found > word && !strchr("/@=<", found[-1])) ||
            !strchr(self->shell || self->inline_code ? "; '\")|" : ";", found[strlen(leaf)]))
            continue;
        const char *start = word + (g_str_has_prefix(word, "-o") ? 2 : 0);
        g_autofree char *option =
            g_strndup(start, g_str_has_prefix(word, "-i") ? 2 : strcspn(start, "= "));
        if (!list_has(key_options, self->argv[i - 1]) && !list_has(key_options, option))
            return true;
    }
    return false;
}

static bool word_mentions(const char *word, const char *leaf)
{
    for (const char *at = word; (at = strstr(at, leaf)); at++)
        if (at == word || strchr("/@=<'\"", at[-1]))
            return true;
    return false;
}

bool image_mentions(const Image *self, const char *path)
{
    for (guint i = 1; self->argv[0] && self->argv[i]; i++)
        if (word_mentions(self->argv[i], path_leaf(path)))
            return true;
    return false;
}

bool image_code_mentions(const Image *self, const char *path)
{
    for (guint i = 1; self->argv[0] && self->argv[i]; i++) {
        bool is_loaded =
            g_str_has_prefix(self->argv[i], "--env-file") || streq(self->argv[i - 1], "--env-file");
        if (!is_loaded && word_mentions(self->argv[i], path_leaf(path)))
            return true;
    }
    return false;
}

bool image_reveals(const Image *self, const Secret *secret)
{
    EACH (const char, phrase, secret->reveals) {
        g_auto(GStrv) words = g_strsplit(phrase, " ", -1);
        guint found = 0;
        while (words[found] && g_strv_contains((const char *const *)self->argv, words[found]))
            found++;
        if (!words[found])
            return true;
    }
    return false;
}

bool image_may_read(const Image *self, const Context *context, const Secret *secret,
                    const char *path)
{
    if (is_listed(self, context, secret->loaders))
        return true;

    /* A shell is a rightful reader of its history file only when it is interactive. */
    bool is_reader =
        (is_listed(self, context, secret->readers) && !(self->shell && self->script)) ||
        (self->libraries && list_has(self->libraries, secret->name));
    return is_reader && !(path && names_as_data(self, context, path));
}

bool image_has_trait(const Image *self, const Policy *policy, ProgramTrait trait)
{
    return self->unmodified && program_is(policy, trait, self->name);
}

bool image_is_known_harness(const Image *self, const Context *context)
{
    return is_listed(self, context, policy_secret(context->policy, "harness")->readers);
}

bool image_takes_prompt_from_input(const Image *self)
{
    bool headless = false;
    for (char **word = self->argv[0] ? self->argv + 1 : self->argv; *word; word++) {
        /*
         * An application that feeds the harness a stream of JSON messages passes on its own user's
         * turns, so that is no piped text.
         */
        if (streq(*word, "--input-format=stream-json") ||
            (streq(*word, "--input-format") && streq(word[1], "stream-json")))
            return false;
        headless |= is_one_of(*word, "-p --print --prompt exec run") ||
                    g_str_has_prefix(*word, "--prompt=");
    }
    return headless;
}
