/* Tells the kernel which commands have to be judged: the user-space side of bpf/command.bpf.h. */
#include <errno.h>

#include "bpf/command.h"
#include "correlator/base/paths.h"
#include "userspace/sensor/sensor_private.h"

/* Git makes repositories with these, and what a script does to its own is nobody's loss. */
#define GIT_THAT_MAKES "init clone worktree remote"
/* A setting that names a program is no row of the table. */
#define GIT_THAT_SETS "config"

/* The rows of these kinds are grave, or tell what a later command acts on. */
static const bool is_judged_row[ROW_KIND_COUNT] = {
    [ROW_SELECT] = true, [ROW_ENTERS] = true,   [ROW_QUERY] = true,   [ROW_COPY] = true,
    [ROW_CREATE] = true, [ROW_OVERRIDE] = true, [ROW_PUBLISH] = true, [ROW_SEND] = true,
    [ROW_GRANT] = true,  [ROW_PERSIST] = true,  [ROW_DISCARD] = true, [ROW_DESTROY] = true,
    [ROW_WEAKEN] = true, [ROW_INSTALL] = true,  [ROW_REMOTE] = true,  [ROW_DISRUPT] = true,
};

static const struct {
    ProgramTrait trait;
    guint32 traits;
} by_trait[] = {
    {TRAIT_SHELL, COMMAND_RUNS_CODE | COMMAND_IS_SHELL},
    {TRAIT_INTERPRETER, COMMAND_RUNS_CODE},
    {TRAIT_STOP_WATCHER, COMMAND_NOTICES_STOPS},
    {TRAIT_ELEVATOR, COMMAND_IS_JUDGED},
    {TRAIT_HTTP_CLIENT, COMMAND_IS_JUDGED},
    {TRAIT_CONNECTOR, COMMAND_IS_JUDGED},
    {TRAIT_UPLOADER, COMMAND_IS_JUDGED},
    {TRAIT_CRON_EDITOR, COMMAND_IS_JUDGED},
    {TRAIT_RUINOUS, COMMAND_IS_JUDGED},
};

typedef struct {
    GHashTable *programs; /* a name, up to and with its first * → enum command_trait */
    GHashTable *words;    /* a set of "NAME WORD" */
} Hints;

static void add_program(Hints *self, const char *name, guint32 traits)
{
    char *key = g_strndup(name, strcspn(name, "*") + 1);
    traits |= GPOINTER_TO_UINT(g_hash_table_lookup(self->programs, key));
    g_hash_table_insert(self->programs, key, GUINT_TO_POINTER(traits));
}

/* `words` has bars or spaces between them. A pattern among them has every command judged. */
static void add_words(Hints *self, const char *program, const char *words)
{
    if (!*words || strchr(words, '*') || strchr(program, '*')) {
        add_program(self, program, COMMAND_IS_JUDGED);
        return;
    }
    add_program(self, program, COMMAND_HAS_WORDS);
    g_auto(GStrv) each = g_strsplit_set(words, "| ", -1);
    for (char **word = each; *word; word++)
        g_hash_table_add(self->words, g_strconcat(program, " ", *word, NULL));
}

static char *first_word(const char *text)
{
    text += strspn(text, " ");
    return *text == '-' ? g_strdup("") : g_strndup(text, strcspn(text, " "));
}

/*
 * A subcommand that no row fits is judged by its verb, so only a program whose other subcommands
 * are all local can be told by its words.
 */
static void add_sections(Hints *self, const char *name, const GPtrArray *sections)
{
    bool rest_is_local = false;
    EACH (const Program, program, sections)
        rest_is_local |= list_has(program->rows[ROW_LOCAL], "**");

    EACH (const Program, program, sections) {
        for (RowKind kind = 0; kind < ROW_KIND_COUNT; kind++) {
            if (!is_judged_row[kind])
                continue;
            EACH (const char, row, program->rows[kind]) {
                g_autofree char *subcommand = first_word(rest_is_local ? row : "");
                add_words(self, name, subcommand);
            }
        }
    }
}

static void add_rule(Hints *self, const char *pattern)
{
    g_autofree char *program = first_word(pattern);
    g_autofree char *subcommand = first_word(strchr(pattern, ' ') ?: "");
    add_words(self, path_leaf(program), subcommand);
}

static void gather(Hints *self, const Policy *policy)
{
    for (gsize i = 0; i < G_N_ELEMENTS(by_trait); i++)
        EACH (const char, name, policy->commands.with_trait[by_trait[i].trait])
            if (*name != '*')
                add_program(self, name, by_trait[i].traits);

    GHashTableIter each;
    g_hash_table_iter_init(&each, policy->programs_by_name);
    for (void *name, *sections; g_hash_table_iter_next(&each, &name, &sections);)
        if (!streq(name, "*") && !program_is(policy, TRAIT_INTERPRETER, name))
            add_sections(self, name, sections);

    add_words(self, "git", GIT_THAT_MAKES " " GIT_THAT_SETS);
    EACH (const Rule, rule, policy->rules)
        if (*rule->command && rule->decision != RULE_ALLOW)
            add_rule(self, rule->command);
}

/* The trie gives only the longest match, so each name takes on the traits of shorter patterns. */
static guint32 traits_with_patterns(const Hints *self, const char *name)
{
    guint32 traits = GPOINTER_TO_UINT(g_hash_table_lookup(self->programs, name));
    char pattern[COMMAND_NAME_BYTES + 1] = "";
    for (gsize length = 0; length < COMMAND_NAME_BYTES && name[length]; length++) {
        pattern[length] = '*';
        traits |= GPOINTER_TO_UINT(g_hash_table_lookup(self->programs, pattern));
        pattern[length] = name[length];
    }
    return traits;
}

static bool put_hint(const Sensor *sensor, const struct command_hint *hint, guint32 traits)
{
    int table = bpf_map__fd(sensor->bpf->maps.command_hints);
    return bpf_map_update_elem(table, hint, &traits, BPF_ANY) == 0;
}

static bool put_program(const Sensor *sensor, const Hints *hints, const char *name)
{
    struct command_hint hint = {0};
    gsize length = MIN(strcspn(name, "*"), sizeof hint.name - 1);
    memcpy(hint.name, name, length);
    hint.prefix_bits = 8 * (sizeof hint.is_word + length + (name[length] != '*'));
    return put_hint(sensor, &hint, traits_with_patterns(hints, name));
}

static bool put_word(const Sensor *sensor, const char *name_and_word)
{
    struct command_hint hint = {8 * (1 + COMMAND_NAME_BYTES + COMMAND_WORD_BYTES), true};
    const char *space = strchr(name_and_word, ' ');
    memcpy(hint.name, name_and_word, MIN((gsize)(space - name_and_word), sizeof hint.name - 1));
    g_strlcpy(hint.word, space + 1, sizeof hint.word);
    return put_hint(sensor, &hint, COMMAND_IS_JUDGED);
}

static void learn_ports(Sensor *sensor, const Policy *policy)
{
    guint8 ports[sizeof sensor->bpf->bss->judged_ports];
    memset(ports, policy->protect.hosts->len ? 0xff : 0, sizeof ports);
    EACH (const char, text, policy->protect.database_ports) {
        guint64 port = g_ascii_strtoull(text, NULL, 10) % PORTS;
        ports[port / 8] |= 1 << port % 8;
    }
    memcpy(sensor->bpf->bss->judged_ports, ports, sizeof ports);
}

bool sensor_learn_commands(Sensor *self, const Policy *policy, GError **error)
{
    g_autoptr(GHashTable) programs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) words = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Hints hints = {programs, words};
    gather(&hints, policy);
    learn_ports(self, policy);

    bool taken = true;
    GHashTableIter each;
    g_hash_table_iter_init(&each, words);
    for (void *key; taken && g_hash_table_iter_next(&each, &key, NULL);)
        taken = put_word(self, key);
    g_hash_table_iter_init(&each, programs);
    for (void *key; taken && g_hash_table_iter_next(&each, &key, NULL);)
        taken = put_program(self, &hints, key);
    return taken || fail(error, "the kernel takes no more of the policy's programs and rules: %s",
                         g_strerror(errno));
}
