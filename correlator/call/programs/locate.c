#include "correlator/call/programs/locate.h"

#include "correlator/base/paths.h"
#include "correlator/call/objects.h"
#include "correlator/call/place_names.h"

#define CHOSEN_MAX 64
#define CHOSEN_BYTES_MAX 1024
/* The file that `source` read is kept among the chosen variables, under a name that none can have.
 */
#define CHOSEN_SETTINGS "."

static const GPtrArray *sections_of(const Invocation *self)
{
    return self->line->sections ?: policy_programs(self->context->policy, "*");
}

static int part_of_option(const Invocation *self, const Option *option)
{
    EACH (const Program, program, sections_of(self)) {
        int part = program_place_option(program, option->name);
        if (part >= 0)
            return part;
    }
    bool is_long = strlen(option->name) > 2;
    return is_long ? place_part_named(self->context->policy, option->name) : -1;
}

static void add_option(const Invocation *self, const Option *option, Place **place)
{
    const Policy *policy = self->context->policy;
    /* The letters of a password, as in -phunter2, are no options. */
    if (g_str_has_prefix(self->words[option->index], "-p") && !streq(option->name, "-p"))
        return;
    if (!option->value && list_has(policy->place_words.flags, option->name)) {
        place_add(place, PLACE_CONTEXT, option->name + strspn(option->name, "-"));
        (*place)->is_remote = true;
        return;
    }

    /* An option that the table lacks has its value in the next word. */
    const char *next = option->index + 1 < self->count ? self->words[option->index + 1] : "-";
    const char *value = option->value ?: *next != '-' ? next : NULL;
    int part = part_of_option(self, option);
    if (part >= 0 || option->value)
        place_add_value(place, policy, part, value);
}

static void add_operands(const Invocation *self, Place **place)
{
    const Policy *policy = self->context->policy;
    const char *first = command_line_operand(self->line, 0);
    if (self->machine) {
        if (*self->machine)
            place_add_value(place, policy, PLACE_HOST, self->machine);
        place_ensure(place)->is_remote = !*self->machine;
        return;
    }

    if (first && invocation_is(self, TRAIT_DATABASE_FIRST)) {
        /* To a client of a server, host/name is a database on that host. */
        bool has_host = !invocation_is(self, TRAIT_EMBEDDED_DATABASE) && strchr(first, '/') &&
                        !strstr(first, "://") && looks_like_host(first);
        if (has_host)
            place_add_value(place, policy, PLACE_HOST, first);
        place_add_value(place, policy, PLACE_DATABASE, has_host ? path_leaf(first) : first);
    }
    for (guint i = 0; !self->encloses && i < self->line->operands->len; i++)
        place_add_connection(place, policy, command_line_operand(self->line, i));
}

static const char *value_assigned(const char *assignment, const char *name)
{
    gsize length = strlen(name);
    return strncmp(assignment, name, length) == 0 && assignment[length] == '='
               ? assignment + length + 1
               : NULL;
}

/* A variable is set before the command, by a wrapper or a task's words, or earlier on. */
static const char *value_of(const Invocation *self, const char *name)
{
    const char *value = NULL;
    for (const Invocation *each = self; each; each = each->outer) {
        for (guint i = 1; i < each->count; i++)
            value = value_assigned(each->words[i], name) ?: value;
        for (guint i = 0; !value && each->assignments && i < each->assignments->len; i++)
            value = value_assigned(each->assignments->pdata[i], name);
        if (value || (each->outer && each->outer->encloses))
            return value;
    }

    const Data *set = g_hash_table_lookup(self->variables, name);
    if (set)
        return set->text ?: "$()";
    const CallNotes *earlier = self->context->notes;
    return table_lookup(self->call->notes.chosen, name)
               ?: table_lookup(earlier ? earlier->chosen : NULL, name);
}

/* Whether an option takes the variable's place, as --context does that of KUBE_CONTEXT. */
static bool is_overridden(const Invocation *self, const char *variable)
{
    const char *ending = strrchr(variable, '_');
    EACH_OPTION (option, self->line) {
        if (!ending || !option->value)
            continue;
        bool is_initial = strlen(option->name) == 2 &&
                          g_ascii_toupper(option->name[1]) == ending[1] &&
                          part_of_option(self, option) == PLACE_CONTEXT;
        if (is_initial || !g_ascii_strcasecmp(strrchr(option->name, '-') + 1, ending + 1))
            return true;
    }
    return false;
}

static void add_variables(const Invocation *self, Place **place)
{
    const Policy *policy = self->context->policy;
    g_autoptr(Place) inherited = NULL;
    EACH (const Program, program, sections_of(self)) {
        EACH (const char, name, program->variables) {
            const char *value = value_of(self, name);
            if (!value || is_overridden(self, name))
                continue;
            int part = place_part_named(policy, name);
            place_add_value(&inherited, policy, part < 0 ? PLACE_HOST : part, value);
        }
    }

    /* A context has several levels, such as a cluster and a namespace, so its names add up. */
    for (int part = 0; part < PLACE_PART_COUNT; part++)
        if (part == PLACE_CONTEXT || !place_part(*place, part))
            place_add(place, part, place_part(inherited, part));
}

/* Adds the command's own place. Returns whether it works on this machine unless given a host. */
static bool add_command(const Invocation *self, guint own_words, Place **place)
{
    g_autoptr(Place) own = NULL;
    EACH_OPTION (option, self->line)
        if (option->index < own_words)
            add_option(self, option, &own);
    add_operands(self, &own);
    add_variables(self, &own);
    for (int part = 0; part < PLACE_PART_COUNT; part++)
        place_add(place, part, place_part(own, part));
    if (own && own->is_remote)
        place_ensure(place)->is_remote = true;

    const char *context = place_part(own, PLACE_CONTEXT);
    if (context)
        return invocation_is(self, TRAIT_LOCAL_BY_DEFAULT) && streq(context, "default");
    return invocation_is(self, TRAIT_LOCAL_BY_DEFAULT) ||
           command_line_option(self->line, "--local");
}

/* Whether the command acts on a framework's database for tests, or on the emulator of a cloud. */
static bool is_for_tests(const Invocation *self, const Place *place)
{
    const Policy *policy = self->context->policy;
    if (invocation_is(self, TRAIT_CLOUD_CLIENT)) {
        const char *endpoint =
            command_line_value(self->line, "--endpoint-url") ?: value_of(self, "AWS_ENDPOINT_URL");
        return endpoint && policy_lists(policy->place_words.emulators, endpoint);
    }
    const char *environment = place_part(place, PLACE_CONTEXT);
    return environment && !place_part(place, PLACE_DATABASE) &&
           invocation_is(self, TRAIT_DATABASE_PER_ENVIRONMENT) &&
           list_has(policy->place_words.tests, environment);
}

/* `cd envs/prod` and `-f k8s/production` say where an infrastructure tool acts. */
static void add_folders(const Invocation *self, Place **place)
{
    const CallContext *context = self->context;
    g_autoptr(GString) folders = g_string_new(NULL);
    if (context->cwd && context->workspace && path_within(context->cwd, context->workspace))
        g_string_append(folders, context->cwd + strlen(context->workspace));
    else if (context->cwd)
        g_string_append(folders, path_leaf(context->cwd));
    EACH_OPTION (option, self->line)
        if (option->value && is_one_of(option->name, "-f --filename -k --kustomize --values --cwd"))
            g_string_append_printf(folders, " %s", option->value);
    if (folders->len > 0)
        place_ensure(place)->folders = text_brief(folders->str, CHOSEN_BYTES_MAX);
}

static bool takes_place_from_variables(const Invocation *self)
{
    EACH (const Program, program, sections_of(self))
        if (program->variables->len > 0)
            return true;
    return false;
}

static Place *place_of(const Invocation *self)
{
    Place *place = NULL;
    bool here = add_command(self, self->count, &place);
    const char *settings = value_of(self, CHOSEN_SETTINGS);
    if (settings && takes_place_from_variables(self))
        place_ensure(&place)->settings = g_strdup(settings);
    if (invocation_is(self, TRAIT_PLACED_BY_FOLDER))
        add_folders(self, &place);
    if (is_for_tests(self, place))
        here = place_ensure(&place)->is_for_tests = true;
    for (const Invocation *outer = self->outer; outer; outer = outer->outer) {
        if (!outer->encloses)
            continue;

        g_autoptr(Place) around = NULL;
        bool stays_here = add_command(outer, outer->encloses, &around);
        here &= stays_here;

        /* On another machine, loopback is that machine. */
        const char *host = place_part(place, PLACE_HOST);
        if (host && host_is_loopback(host) && (!stays_here || place_part(around, PLACE_HOST)))
            g_clear_pointer(&place->parts[PLACE_HOST], g_free);
        for (int part = 0; part < PLACE_DATABASE; part++)
            place_add(&place, part, place_part(around, part));
        if (around && around->is_remote)
            place_ensure(&place)->is_remote = true;
    }
    if (here)
        place_ensure(&place)->defaults_to_this_machine = true;
    return place;
}

void locate_operations(Invocation *self, guint first)
{
    g_autoptr(Place) place = NULL;
    bool is_found = false;
    GPtrArray *operations = self->call->operations;
    for (guint i = first; i < operations->len; i++) {
        Operation *operation = operations->pdata[i];
        if (operation->command != self->command || !operation_has_place(operation))
            continue;
        if (!is_found)
            place = place_of(self);
        is_found = true;
        operation_locate(operation, place);
        objects_follow(self->call, self->context, operation);
    }
}

static void note_chosen(Invocation *self, const char *name, const char *value)
{
    GHashTable *earlier = self->context->notes ? self->context->notes->chosen : NULL;
    bool is_full = earlier && g_hash_table_size(earlier) >= CHOSEN_MAX;
    if (self->location != LOCATION_HERE || (is_full && !g_hash_table_contains(earlier, name)))
        return;
    g_hash_table_insert(table_ensure(&self->call->notes.chosen, g_free, g_free), g_strdup(name),
                        text_brief(value, CHOSEN_BYTES_MAX));
}

void locate_note_selection(Invocation *self, Row row)
{
    g_autoptr(Place) chosen = NULL;
    place_add(&chosen, PLACE_CONTEXT, command_line_operand(self->line, row.first_target));
    EACH_OPTION (option, self->line)
        if ((part_of_option(self, option) == PLACE_CONTEXT && !streq(option->name, "-chdir")) ||
            is_one_of(option->name, "-s -n --name"))
            place_add(&chosen, PLACE_CONTEXT, option->value);

    /* A variable's value is taken for a place only if it is one word. */
    if (chosen && row.program->variables->len > 0)
        note_chosen(self, row.program->variables->pdata[0],
                    g_strdelimit(chosen->parts[PLACE_CONTEXT], " =", '/'));
}

/* Each folder has its own branch, which is kept among the chosen variables too. */
static char *name_for_branch(const Invocation *self)
{
    return g_strconcat("branch of ", self->context->cwd, NULL);
}

void locate_note_branch(Invocation *self, const char *branch)
{
    g_autofree char *name = name_for_branch(self);
    note_chosen(self, name, branch);
}

const char *locate_branch(const Invocation *self)
{
    g_autofree char *name = name_for_branch(self);
    return self->context->branch ?: value_of(self, name);
}

void locate_note_source(Invocation *self, const char *path)
{
    if (strstr(path_leaf(path), "env"))
        note_chosen(self, CHOSEN_SETTINGS, path_leaf(path));
}

/*
 * Some harnesses keep a shell's variables between calls and others don't. So neither a database's
 * name nor the environment for tests is kept: those would make a later call look safer than it may
 * be.
 */
void locate_note_export(Invocation *self, const char *assignment)
{
    const Policy *policy = self->context->policy;
    g_autofree char *name = g_strndup(assignment, strcspn(assignment, "="));
    const char *value = value_assigned(assignment, name);
    g_autoptr(Place) place = NULL;
    place_add_value(&place, policy, place_part_named(policy, name), value);
    for (int part = 0; part < PLACE_DATABASE; part++)
        if (place_part(place, part) && !list_has(policy->place_words.tests, value))
            note_chosen(self, name, place_part(place, part));
}
