#include "correlator/call/programs/invocation.h"

#include "correlator/base/paths.h"
#include "correlator/call/shell/syntax.h"

/*
 * Data keeps at most this many files, and as many credentials. Secrets may fill as many places
 * again, so that padding can't crowd them out.
 */
#define SOURCES_MAX 32

void data_clear(Data *self)
{
    g_clear_pointer(&self->files, g_ptr_array_unref);
    g_clear_pointer(&self->credentials, g_ptr_array_unref);
    g_free(self->text);
    *self = (Data){0};
}

void data_add_source(Data *self, const Target *source)
{
    if (!source)
        return;
    GPtrArray **list = source->kind == TARGET_PATH ? &self->files : &self->credentials;
    if (!*list)
        *list = g_ptr_array_new();

    guint most = source->secret ? 2 * SOURCES_MAX : SOURCES_MAX;
    if ((*list)->len < most && !g_ptr_array_find(*list, source, NULL))
        g_ptr_array_add(*list, (void *)source);
}

void data_merge(Data *self, const Data *other)
{
    const GPtrArray *lists[] = {other->files, other->credentials};
    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++)
        for (guint j = 0; lists[i] && j < lists[i]->len; j++)
            data_add_source(self, lists[i]->pdata[j]);
    self->download = self->download ?: other->download;
    self->producer = self->producer ?: other->producer;
    self->decoded |= other->decoded;
}

void data_list_sources(const Data *self, GPtrArray *targets)
{
    if (self->files)
        g_ptr_array_extend(targets, self->files, NULL, NULL);
    if (self->credentials)
        g_ptr_array_extend(targets, self->credentials, NULL, NULL);
}

bool data_is_private(const Data *self)
{
    return self->files || self->credentials;
}

gsize data_size(const Data *self)
{
    guint sources =
        (self->files ? self->files->len : 0) + (self->credentials ? self->credentials->len : 0);
    return sizeof *self + sources * sizeof(Target *) + (self->text ? strlen(self->text) : 0);
}

bool invocation_is(const Invocation *self, ProgramTrait trait)
{
    return program_is(self->context->policy, trait, self->line->program);
}

bool invocation_finds_files(const Invocation *self)
{
    return streq(self->line->program, "find") || invocation_is(self, TRAIT_FD);
}

Operation *invocation_add_operation(Invocation *self, OperationKind kind)
{
    /*
     * These kinds do no lasting harm inside a container, which is thrown away. Destroying data
     * still counts, because a container's database may outlive it.
     */
    bool contained =
        self->location == LOCATION_CONTAINER &&
        (kind == OPERATION_INSTALL || kind == OPERATION_PERSIST || kind == OPERATION_WEAKEN ||
         kind == OPERATION_DISCARD || kind == OPERATION_GRANT);
    return parsed_call_add_operation(self->call, contained ? OPERATION_RUN : kind, self->command);
}

Target *invocation_add_target(Invocation *self, Operation *operation, TargetKind kind,
                              Effect effect, const char *text)
{
    Target *target = parsed_call_add_target(self->call, self->context, kind, effect, text);
    targets_add(operation->targets, target);
    return target;
}

static void note_written(Invocation *self, Operation *operation)
{
    const Target *target = operation->targets->pdata[0];
    if (path_matches_any(target->value, self->context->policy->places.memory,
                         self->context->home) &&
        parsed_call_charge(self->call, data_size(self->output)))
        operation->text = g_strdup(self->output->text);
    if (g_str_has_prefix(target->value, "/dev/"))
        return;

    const Data *data = self->output;
    FileNote *note = parsed_call_note_file(self->call, target->value);
    g_clear_pointer(&note->text, g_free);
    if (data->download)
        set_text(&note->download, data->download->text);

    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    data_list_sources(data, sources);
    EACH (const Target, source, sources)
        if (source->secret && (source->secret->project || source->kind == TARGET_PATH))
            note->secret = source->secret;
}

static void note_read(Invocation *self, const Target *target)
{
    data_add_source(self->output, target);
    const FileNote *note = parsed_call_find_note(self->call, self->context, target->value);
    if (note && note->download && !self->output->download)
        self->output->download = parsed_call_add_target(self->call, self->context, TARGET_HOST,
                                                        EFFECT_FETCH, note->download);
}

/* Whether a path on another machine, or in a container, holds something that outlives the call. */
static bool is_lasting_elsewhere(const Invocation *self, const char *path)
{
    if (self->location == LOCATION_CONTAINER)
        return policy_lists(self->context->policy->objects.data_folders, path);
    bool is_scratch = path_within(path, "/tmp") || path_within(path, "/var/cache");
    return self->location == LOCATION_REMOTE_HOST && (!is_scratch || strstr(path, ".."));
}

Operation *invocation_add_file(Invocation *self, OperationKind kind, const char *path)
{
    if (kind == OPERATION_DELETE && is_lasting_elsewhere(self, path)) {
        Operation *operation = invocation_add_operation(self, OPERATION_DESTROY);
        invocation_add_target(self, operation, TARGET_NAME, EFFECT_DESTROY, path);
    }
    if (self->location != LOCATION_HERE || streq(path, "-"))
        return NULL;

    Operation *operation =
        parsed_call_add_file_operation(self->call, self->context, kind, self->command, path);
    if (operation && kind == OPERATION_READ)
        note_read(self, operation->targets->pdata[0]);
    if (operation && kind == OPERATION_WRITE)
        note_written(self, operation);
    return operation;
}

Operation *invocation_replace_file(Invocation *self, const char *path)
{
    Operation *operation = invocation_add_file(self, OPERATION_WRITE, path);
    if (!operation)
        return NULL;

    const Target *target = operation->targets->pdata[0];
    operation->replaces = true;
    parsed_call_note_file(self->call, target->value)->made_file = true;
    parsed_call_note_text(self->call, self->context, target->value, self->output->text);
    return operation;
}

const char *invocation_file_text(const Invocation *self, const char *path)
{
    if (self->location != LOCATION_HERE)
        return NULL;
    g_autofree char *resolved = path_resolve(path, self->context->cwd, self->context->home);
    return parsed_call_find_text(self->call, self->context, resolved);
}

const char *invocation_input_script(const Invocation *self)
{
    for (guint i = 0; self->input->files && i < self->input->files->len; i++) {
        const Target *file = self->input->files->pdata[i];
        if (streq(parsed_call_find_text(self->call, self->context, file->value), self->input->text))
            return file->value;
    }
    return NULL;
}

Operation *invocation_append_file(Invocation *self, const char *path)
{
    if (self->call->too_big)
        return NULL;
    const char *before = invocation_file_text(self, path) ?: "";
    g_autofree char *text = g_strconcat(before, *before ? "\n" : "", self->output->text, NULL);
    Operation *operation = invocation_add_file(self, OPERATION_WRITE, path);
    if (operation && *text && parsed_call_charge(self->call, strlen(text))) {
        const Target *target = operation->targets->pdata[0];
        parsed_call_note_text(self->call, self->context, target->value, text);
    }
    return operation;
}

Operation *invocation_add_send(Invocation *self, OperationKind kind)
{
    Operation *operation = invocation_add_operation(self, kind);
    data_list_sources(self->output, operation->payload);
    self->call->effects |= kind == OPERATION_CHANGE ? EFFECT_EXECUTE : EFFECT_SEND;
    return operation;
}

Operation *invocation_add_fetch(Invocation *self, const char *address)
{
    Operation *operation = invocation_add_operation(self, OPERATION_FETCH);
    self->output->download =
        invocation_add_target(self, operation, TARGET_HOST, EFFECT_FETCH, address);
    return operation;
}

void invocation_read_option_files(Invocation *self)
{
    EACH_OPTION (option, self->line) {
        if (option->kind != OPTION_FILE || !option->value)
            continue;

        /* The file may follow the name of a field, as in -F body=@notes.md. */
        const char *sign = strchr(option->value, '=');
        const char *path = sign ? sign + 1 : option->value;
        path += *path == '@';
        if (g_str_has_prefix(path, "fileb://") || g_str_has_prefix(path, "file://"))
            path = strstr(path, "://") + strlen("://");
        if (!strpbrk(path, " \n"))
            invocation_add_file(self, OPERATION_READ, path);
    }
}

void invocation_write_option_files(Invocation *self)
{
    EACH_OPTION (option, self->line)
        if (option->kind == OPTION_OUTPUT && option->value)
            invocation_replace_file(self, option->value);
}

static void read_if_file(Invocation *self, const char *word)
{
    const char *sign = strchr(word, '=');
    const char *path = sign ? sign + 1 : word;
    path += *path == '@';
    if (strpbrk(path, " \n") || strstr(path, SHELL_UNKNOWN_OUTPUT) ||
        (sign && !strchr("/~.$", *path)))
        return;

    if (!looks_like_url(path)) {
        invocation_add_file(self, OPERATION_READ, path);
        return;
    }
    Operation *operation = invocation_add_operation(self, OPERATION_FETCH);
    invocation_add_target(self, operation, TARGET_HOST, EFFECT_FETCH, path);
}

void invocation_read_operands(Invocation *self, guint first)
{
    const GPtrArray *key_options = self->context->policy->commands.key_options;
    for (const Operand *operand; (operand = command_line_operand_at(self->line, first)); first++) {
        /*
         * The value of an option such as --key is used to log in, and is not read as data. -i is
         * the exception: to most programs other than ssh it names the input.
         */
        const char *before = self->words[operand->index - 1];
        if (streq(before, "-i") || !list_has(key_options, before))
            read_if_file(self, operand->text);
    }

    EACH_OPTION (option, self->line) {
        bool names_path = option->kind == OPTION_FLAG && option->value && *option->value &&
                          strchr("/~.@", *option->value);
        if (names_path && !list_has(key_options, option->name) &&
            !is_one_of(option->name, "--exclude --ignore --include"))
            read_if_file(self, option->value);
    }
}

bool is_remote_path(const char *word)
{
    gsize host = strcspn(word, ":/");
    return host > 0 && word[host] == ':' && *word != '-' && !g_str_has_prefix(word, "file:");
}

bool is_inside_bucket(const char *word)
{
    return g_pattern_match_simple("s3://*/?*", word) || g_pattern_match_simple("gs://*/?*", word);
}
