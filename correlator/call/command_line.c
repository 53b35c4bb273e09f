#include "correlator/call/command_line.h"

#include <fnmatch.h>

#include "correlator/base/paths.h"

#define ROW_WORD_BYTES 256
#define BUNDLE_LETTERS_MAX 16
/* A subcommand stands near the start, so no row looks further. */
#define OPERANDS_MATCHED 32

int program_place_option(const Program *program, const char *option)
{
    const GPtrArray *const lists[] = {[PLACE_HOST] = program->hosts,
                                      [PLACE_CONTEXT] = program->contexts,
                                      [PLACE_PROFILE] = program->profiles,
                                      [PLACE_DATABASE] = program->databases};
    for (int part = 0; part < (int)G_N_ELEMENTS(lists); part++)
        if (policy_lists(lists[part], option))
            return part;
    return -1;
}

/* Programs whose long options have one dash, as in -destroy, take them with two as well. */
static const char *with_one_dash(const char *name)
{
    return g_str_has_prefix(name, "--") && strlen(name) > 3 ? name + 1 : NULL;
}

static OptionKind kind_of(const CommandLine *self, const char *name)
{
    if (!self->sections)
        return OPTION_FLAG;
    EACH (const Program, program, self->sections) {
        const GPtrArray *const lists[] = {[OPTION_VALUED] = program->valued,
                                          [OPTION_FILE] = program->files,
                                          [OPTION_OUTPUT] = program->outputs,
                                          [OPTION_SOURCE] = program->sources,
                                          [OPTION_DESTINATION] = program->destinations,
                                          [OPTION_NAME] = program->names,
                                          [OPTION_SCRIPT] = program->scripts};
        for (OptionKind kind = OPTION_VALUED; kind <= OPTION_SCRIPT; kind++)
            if (policy_lists(lists[kind], name))
                return kind;
        if (program_place_option(program, name) >= 0)
            return OPTION_VALUED;
    }
    return with_one_dash(name) && name[2] != '-' ? kind_of(self, name + 1) : OPTION_FLAG;
}

static Option *add_option(CommandLine *self, const char *name, gsize length, guint index)
{
    Option option = {g_string_chunk_insert_len(self->names, name, (gssize)length), .index = index};
    option.kind = kind_of(self, option.name);
    g_array_append_val(self->options, option);
    return &g_array_index(self->options, Option, self->options->len - 1);
}

/*
 * Adds the options in one word, such as -rf or --name=value, and returns the last. If that one
 * takes a value and the word has none, the caller takes the next word.
 */
static Option *read_option(CommandLine *self, const char *word, guint index)
{
    gsize length = strcspn(word, "=");
    Option *option = add_option(self, word, length, index);
    option->value = word[length] ? word + length + 1 : NULL;
    bool bundle = word[1] != '-' && word[2] && option->kind == OPTION_FLAG;
    if (!bundle)
        return option;

    for (gsize i = 1; i <= BUNDLE_LETTERS_MAX && g_ascii_isalpha(word[i]); i++) {
        option = add_option(self, (char[]){'-', word[i]}, 2, index);
        if (option->kind != OPTION_FLAG) {
            option->value = word[i + 1] ? word + i + 1 : NULL;
            break;
        }
    }
    return option;
}

static const char *program_named(CommandLine *self, const char *word)
{
    const char *leaf = path_leaf(word);
    const char *version = *leaf ? strchr(leaf + 1, '@') ?: strstr(leaf, "==") : NULL;
    return version ? g_string_chunk_insert_len(self->names, leaf, version - leaf) : leaf;
}

/* Whether the word only chooses a variant of the program, as in `gcloud beta` or `cargo +nightly`.
 */
static bool is_prefix(const CommandLine *self, const char *word)
{
    if (self->operands->len > 0 || !self->sections)
        return false;
    EACH (const Program, program, self->sections)
        if (policy_lists(program->prefixes, word))
            return true;
    return false;
}

CommandLine *command_line_parse(const Policy *policy, const char *const *words, guint count)
{
    CommandLine *self = g_new(CommandLine, 1);
    self->names = g_string_chunk_new(64);
    self->program = program_named(self, words[0]);
    self->sections = policy_programs(policy, self->program);
    self->options = g_array_new(FALSE, FALSE, sizeof(Option));
    self->operands = g_array_new(FALSE, FALSE, sizeof(Operand));

    Operand next = {0};
    for (guint i = 1; i < count; i++) {
        if (!next.after_dashes && streq(words[i], "--")) {
            next = (Operand){.after_dashes = true};
        } else if (!next.after_dashes && *words[i] == '-' && words[i][1]) {
            Option *option = read_option(self, words[i], i);
            if (option->kind != OPTION_FLAG && !option->value && i + 1 < count)
                option->value = words[++i];
            next.after_flag = !option->value;
        } else if (!is_prefix(self, words[i])) {
            next.text = words[i];
            next.index = i;
            g_array_append_val(self->operands, next);
            next.after_flag = false;
        }
    }
    return self;
}

void command_line_free(CommandLine *self)
{
    g_array_unref(self->options);
    g_array_unref(self->operands);
    g_string_chunk_free(self->names);
    g_free(self);
}

const Option *command_line_option(const CommandLine *self, const char *names)
{
    const Option *found = NULL;
    EACH_OPTION (option, self)
        if (is_one_of(option->name, names))
            found = option;
    return found;
}

const char *command_line_value(const CommandLine *self, const char *names)
{
    const Option *option = command_line_option(self, names);
    return option ? option->value : NULL;
}

const Operand *command_line_operand_at(const CommandLine *self, guint index)
{
    return index < self->operands->len ? &g_array_index(self->operands, Operand, index) : NULL;
}

const char *command_line_operand(const CommandLine *self, guint index)
{
    const Operand *operand = command_line_operand_at(self, index);
    return operand ? operand->text : NULL;
}

/* Whether `text` fits one of the alternatives in `length` bytes at `word`. */
static bool fits_alternatives(const char *text, const char *word, gsize length)
{
    for (const char *at = word, *end; at < word + length; at = end + 1) {
        end = memchr(at, '|', word + length - at) ?: word + length;
        if (g_ascii_tolower(*at) != g_ascii_tolower(*text) && *at != '*')
            continue;

        char pattern[ROW_WORD_BYTES];
        g_strlcpy(pattern, at, MIN(sizeof pattern, (gsize)(end - at + 1)));
        /*
         * In a pattern with slashes, such as a path of an API, a star matches one component only.
         */
        int flags = *pattern != '*' && strchr(pattern, '/') ? FNM_PATHNAME : 0;
        /* Case tells options apart, but never subcommands. */
        if (fnmatch(pattern, text, *text == '-' ? flags : flags | FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

static bool has_option(const CommandLine *self, const char *word, gsize length)
{
    const char *sign = memchr(word, '=', length);
    gsize name_length = sign ? (gsize)(sign - word) : length;
    EACH_OPTION (option, self) {
        const char *shorter = with_one_dash(option->name);
        if (!fits_alternatives(option->name, word, name_length) &&
            !(shorter && fits_alternatives(shorter, word, name_length)))
            continue;
        if (!sign)
            return true;

        const char *value = option->value;
        if (value && fits_alternatives(value, sign + 1, length - name_length - 1))
            return true;
    }
    return false;
}

/* Matches the rest of a row from operand `next` on. Returns the operand after it, or -1. */
static int match_words(const CommandLine *self, const char *row, guint next)
{
    row += strspn(row, " ");
    gsize length = strcspn(row, " ");
    if (length == 0)
        return (int)next;
    if (*row == '-')
        return has_option(self, row, length) ? match_words(self, row + length, next) : -1;

    bool any = length == 2 && g_str_has_prefix(row, "**");
    for (; next < OPERANDS_MATCHED; next++) {
        const Operand *operand = command_line_operand_at(self, next);
        int end = -1;
        if (any)
            end = match_words(self, row + length, next);
        else if (operand && fits_alternatives(operand->text, row, length))
            end = match_words(self, row + length, next + 1);
        if (end >= 0)
            return end;

        /*
         * An operand after an unknown option may be that option's value, so the subcommand is also
         * looked for after it.
         */
        if (!operand || !(any || operand->after_flag))
            break;
    }
    return -1;
}

static int count_words(const char *row)
{
    int count = 0;
    for (const char *at = row; *at; at += strspn(at, " ")) {
        count += !g_str_has_prefix(at, "**");
        at += strcspn(at, " ");
    }
    return count;
}

Row command_line_match(const CommandLine *self, const GPtrArray *sections)
{
    Row best = {ROW_LOCAL};
    int best_length = -1;
    if (!sections)
        return best;

    /*
     * Among rows of equal length the last wins. Graver kinds come later, and so do the user's
     * sections.
     */
    EACH (const Program, program, sections) {
        for (RowKind kind = 0; kind < ROW_KIND_COUNT; kind++) {
            EACH (const char, row, program->rows[kind]) {
                int end = match_words(self, row, 0);
                if (end < 0 || count_words(row) < best_length)
                    continue;
                best = (Row){kind, program, end};
                best_length = count_words(row);
            }
        }
    }
    return best;
}
