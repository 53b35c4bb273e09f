#include "correlator/call/programs/command_words.h"

#include "correlator/call/shell/syntax.h"

#define QUOTED_BYTES_MAX 60

Words words_new(void)
{
    Words self = {list_new(), g_array_new(FALSE, TRUE, sizeof(Data))};
    g_array_set_clear_func(self.sources, (GDestroyNotify)data_clear);
    return self;
}

void words_clear(Words *self)
{
    g_ptr_array_unref(self->words);
    g_array_unref(self->sources);
}

Words words_of_inner_command(const Invocation *outer, guint first_word)
{
    /* xargs and find put the names that they are given in the place of {}, or else at the end. */
    bool finds = invocation_finds_files(outer);
    bool appends = invocation_is(outer, TRAIT_ARGUMENT_FEEDER) || invocation_is(outer, TRAIT_FD);
    const char *names = finds ? outer->output->text : outer->input->text;
    const char *placeholder = command_line_value(outer->line, "-I") ?: "{}";

    Words words = words_new();
    bool placed = false;
    for (guint i = first_word; i < outer->count && !outer->call->too_big; i++) {
        if (finds && is_one_of(outer->words[i], "; +") && i > first_word)
            break;
        GString *word = g_string_new(outer->words[i]);
        Data source = {0};
        data_merge(&source, &outer->word_data[i]);
        if ((finds || appends) && *placeholder &&
            g_string_replace(word, placeholder, names ?: SHELL_UNKNOWN_OUTPUT, 1)) {
            data_merge(&source, outer->input);
            placed = true;
        }
        parsed_call_charge(outer->call, word->len + data_size(&source));
        g_ptr_array_add(words.words, g_string_free(word, FALSE));
        g_array_append_val(words.sources, source);
    }
    if (appends && !placed) {
        Data source = {0};
        data_merge(&source, outer->input);
        g_ptr_array_add(words.words, g_strstrip(g_strdup(names ?: SHELL_UNKNOWN_OUTPUT)));
        parsed_call_charge(outer->call, names ? strlen(names) : 0);
        g_array_append_val(words.sources, source);
    }
    return words;
}

char *words_describe(const char *word, const Data *source)
{
    g_autoptr(GString) command = g_string_new(source->producer ? NULL : "…");
    for (guint i = 0; source->producer && i < source->producer->words->len; i++)
        if (command->len <= QUOTED_BYTES_MAX)
            g_string_append_printf(command, i ? " %s" : "%s",
                                   (const char *)source->producer->words->pdata[i]);
    g_string_replace(command, SHELL_UNKNOWN_OUTPUT, "…", 0);

    g_autofree char *brief = text_brief(command->str, QUOTED_BYTES_MAX);
    g_autofree char *substitution = g_strdup_printf("$(%s)", brief);
    GString *text = g_string_new(word);
    g_string_replace(text, SHELL_UNKNOWN_OUTPUT, substitution, 1);
    g_string_replace(text, SHELL_UNKNOWN_OUTPUT, "$(…)", 0);
    return g_string_free(text, FALSE);
}

static void describe_in_place(char **text, const Data *source)
{
    g_autofree char *described = words_describe(*text, source);
    set_text(text, described);
}

void words_name_computed_targets(const Invocation *self, guint first)
{
    guint word = 0;
    for (guint i = first; i < self->call->targets->len; i++) {
        Target *target = self->call->targets->pdata[i];
        if (!strstr(target->text, SHELL_UNKNOWN_OUTPUT))
            continue;

        /* Targets come in the order of the words that they stem from. */
        while (word < self->count && !strstr(self->words[word], SHELL_UNKNOWN_OUTPUT))
            word++;
        const Data *source = word < self->count ? &self->word_data[word++] : &(Data){0};
        describe_in_place(&target->text, source);
        if (target->kind != TARGET_HOST)
            describe_in_place(&target->value, source);
    }
}
