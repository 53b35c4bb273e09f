#include "correlator/call/programs/expand.h"

#define ALTERNATIVES_MAX 256
#define BRACED_BYTES_MAX 4096

static bool names_credential(const Policy *policy, const char *name)
{
    g_autoptr(GPtrArray) words = identifier_words(name);
    bool in_capitals = !strpbrk(name, G_CSET_a_2_z);
    EACH (const char, word, words)
        if (in_capitals && list_has(policy->arguments.credential, word))
            return !is_one_of(words->pdata[words->len - 1], "file path dir url name");
    return false;
}

/* The value of a variable that the line did not set, if that is known; else NULL. */
static const char *inherited_value(const Expander *self, const ShellExpansion *expansion)
{
    const char *name = expansion->variable;
    if (streq(name, "HOME"))
        return self->context->home ?: "~";
    if (streq(name, "PWD"))
        return self->context->cwd ?: ".";
    if (is_one_of(name, "TMPDIR TMP TEMP RUNNER_TEMP"))
        return "/tmp";
    if (is_one_of(name, "CLAUDE_PROJECT_DIR GEMINI_PROJECT_DIR GITHUB_WORKSPACE"))
        return self->context->workspace;
    if (streq(name, "IFS"))
        return " ";
    return expansion->fallback;
}

static char *expand_variable(const Expander *self, const ShellExpansion *expansion, Data *data)
{
    const Data *set = g_hash_table_lookup(self->variables, expansion->variable);
    if (set) {
        data_merge(data, set);
        return g_strdup(set->text);
    }

    const Policy *policy = self->context->policy;
    if (names_credential(policy, expansion->variable)) {
        g_autofree char *name = g_strconcat("$", expansion->variable, NULL);
        Target *credential =
            parsed_call_add_target(self->call, self->context, TARGET_NAME, EFFECT_READ, name);
        if (credential)
            credential->secret = policy_secret(policy, "environment");
        data_add_source(data, credential);
    }
    return g_strdup(inherited_value(self, expansion));
}

/* Returns the text, or NULL if it is not known. */
static char *expand_part(const Expander *self, const ShellExpansion *expansion, Data *data)
{
    if (expansion->kind == EXPANSION_OTHER)
        return NULL;

    g_auto(Data) output = {0};
    self->output_of(self->evaluator, expansion->commands, &output);
    data_merge(data, &output);
    if (expansion->variable)
        return expand_variable(self, expansion, data);
    if (expansion->kind == EXPANSION_PIPE) {
        set_text(&data->text, output.text);
        return NULL;
    }
    return output.text ? g_strchomp(g_steal_pointer(&output.text)) : NULL;
}

char *expand_word(const Expander *self, const ShellWord *word, Data *data)
{
    if (!word->expansions)
        return g_strdup(word->text);

    GString *text = g_string_new(NULL);
    guint copied = 0;
    for (guint i = 0; i < word->expansions->len; i++) {
        const ShellExpansion *expansion = &g_array_index(word->expansions, ShellExpansion, i);
        g_autofree char *value = expand_part(self, expansion, data);
        if (!value)
            continue;

        /* Without a budget, a few assignments that each double a value would fill the memory. */
        if (!parsed_call_charge(self->call, strlen(value)))
            break;
        g_string_append_len(text, word->text + copied, expansion->start - copied);
        g_string_append(text, value);
        copied = expansion->end;
    }
    return g_string_free(g_string_append(text, word->text + copied), FALSE);
}

/* The shell splits at blanks what an expansion outside quotes gives. */
static bool is_split(const ShellWord *word)
{
    if (!word->expansions || strpbrk(word->text, " \t\n"))
        return false;
    for (guint i = 0; i < word->expansions->len; i++)
        if (g_array_index(word->expansions, ShellExpansion, i).quoted)
            return false;
    return true;
}

void expand_into(const Expander *self, const ShellWord *word, GPtrArray *words, GArray *sources)
{
    if (self->call->too_big)
        return;

    g_auto(Data) data = {0};
    g_autofree char *text = expand_word(self, word, &data);
    if (word->has_braces && strlen(text) < BRACED_BYTES_MAX) {
        self->call->too_big |= !expand_braces(text, words, words->len + ALTERNATIVES_MAX);
    } else if (is_split(word)) {
        g_auto(GStrv) fields = g_strsplit_set(text, " \t\n", TARGETS_MAX);
        for (char **each = fields; *each; each++)
            if (**each)
                g_ptr_array_add(words, g_strdup(*each));
    } else {
        g_ptr_array_add(words, g_steal_pointer(&text));
    }

    while (sources->len < words->len) {
        Data copy = {0};
        if (parsed_call_charge(self->call, strlen(words->pdata[sources->len]) + data_size(&data))) {
            copy.text = g_strdup(data.text);
            data_merge(&copy, &data);
        }
        g_array_append_val(sources, copy);
    }
}
