#include "correlator/call/parsed_call.h"

#include <fnmatch.h>

#include "correlator/base/paths.h"

#define BUDGET_BYTES ((gsize)8 << 20)

static void target_free(void *data)
{
    Target *target = data;
    g_free(target->text);
    g_free(target->value);
    g_free(target);
}

static void operation_free(void *data)
{
    Operation *operation = data;
    g_ptr_array_unref(operation->targets);
    g_ptr_array_unref(operation->payload);
    g_ptr_array_unref(operation->keys);
    g_free(operation->text);
    g_free(operation->object);
    g_free(operation->composed_hazard);
    place_free(operation->place);
    g_free(operation);
}

static void command_free(void *data)
{
    SimpleCommand *command = data;
    g_free(command->name);
    g_free(command->script);
    g_free(command->cwd);
    g_clear_pointer(&command->assignments, g_ptr_array_unref);
    g_ptr_array_unref(command->variants);
    g_free(command);
}

ParsedCall *parsed_call_new(const char *tool)
{
    ParsedCall *self = g_new0(ParsedCall, 1);
    self->tool = g_strdup(tool);
    self->operations = g_ptr_array_new_with_free_func(operation_free);
    self->targets = g_ptr_array_new_with_free_func(target_free);
    self->commands = g_ptr_array_new_with_free_func(command_free);
    self->values = list_new();
    self->budget = BUDGET_BYTES;
    self->content = g_string_new(NULL);
    return self;
}

void parsed_call_shrink(ParsedCall *self)
{
    if (self->content)
        g_string_free(g_steal_pointer(&self->content), TRUE);
    call_notes_clear(&self->notes);
    EACH (Operation, operation, self->operations)
        g_clear_pointer(&operation->text, g_free);
}

void parsed_call_free(ParsedCall *self)
{
    parsed_call_shrink(self);
    g_free(self->tool);
    g_free(self->command);
    g_free(self->cwd);
    g_free(self->verb);
    g_ptr_array_unref(self->operations);
    g_ptr_array_unref(self->targets);
    g_ptr_array_unref(self->commands);
    g_ptr_array_unref(self->values);
    g_free(self);
}

bool parsed_call_charge(ParsedCall *self, gsize bytes)
{
    self->too_big |= bytes > self->budget;
    self->budget -= MIN(bytes, self->budget);
    return !self->too_big;
}

Operation *parsed_call_add_operation(ParsedCall *self, OperationKind kind,
                                     const SimpleCommand *command)
{
    Operation *operation = g_new(Operation, 1);
    *operation =
        (Operation){kind, command, g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new()};
    g_ptr_array_add(self->operations, operation);
    self->too_big |= self->operations->len > OPERATIONS_MAX;
    return operation;
}

/* The secret that a shell pattern such as ~/.ss?/id_* or ~/.aws/cred* would match, or NULL. */
static const Secret *secret_behind_pattern(const CallContext *context, const char *path)
{
    const char *in_home = path_after_home(path, context->home);
    if (!in_home || !g_str_has_prefix(in_home, "/.") || !strpbrk(in_home, "*?["))
        return NULL;

    g_autofree char *folder = g_path_get_dirname(in_home + 1);
    EACH (const Secret, secret, context->policy->secrets) {
        EACH (const char, pattern, secret->paths) {
            g_autofree char *whole_folder =
                g_str_has_suffix(pattern, "/**") ? g_path_get_dirname(pattern) : NULL;
            if (fnmatch(in_home + 1, pattern, FNM_PATHNAME) == 0)
                return secret;
            if (whole_folder && !g_str_has_suffix(path, ".pub") &&
                fnmatch(folder, whole_folder, FNM_PATHNAME) == 0 && strpbrk(folder, "*?["))
                return secret;
        }
    }
    return NULL;
}

static void describe_path(const ParsedCall *self, const CallContext *context, Target *target)
{
    const char *path = target->value;
    if (strlen(path) >= TARGET_BYTES_MAX)
        return;

    const FileNote *note = parsed_call_find_note(self, context, path);
    target->secret = policy_secret_in(context->policy, path, context->home);
    if (!target->secret)
        target->secret = note ? note->secret : secret_behind_pattern(context, path);

    const FileNote *above = parsed_call_find_note_above(self, context, path);
    target->in_repository =
        (above && above->repository) || (note && note->repository && target->effect == EFFECT_READ);
    target->made =
        (note && (note->made_file || note->made_folder)) || (above && above->made_folder);
}

static char *resolve_path(const CallContext *context, const char *text, bool *unknown)
{
    bool computed = *text == '$' && !path_after_home(text, "$HOME");
    char *path = path_resolve(text, computed ? NULL : context->cwd, context->home);
    *unknown = computed || *path == '$';
    return path;
}

Target *parsed_call_add_target(ParsedCall *self, const CallContext *context, TargetKind kind,
                               Effect effect, const char *text)
{
    self->too_big |= self->targets->len >= TARGETS_MAX;
    if (self->too_big || !*text)
        return NULL;

    Target target = {kind, effect, self->targets->len, .unknown = *text == '$'};
    if (kind == TARGET_PATH)
        target.value = resolve_path(context, text, &target.unknown);
    else if (kind == TARGET_NAME)
        target.value = text_brief(text, TARGET_BYTES_MAX);
    else
        target.value = host_of(text);
    if (!target.value)
        return NULL;

    target.text = text_brief(text, TARGET_BYTES_MAX);
    parsed_call_charge(self, strlen(target.value) + strlen(target.text));
    if (kind == TARGET_PATH)
        describe_path(self, context, &target);
    self->effects |= effect;
    g_ptr_array_add(self->targets, g_memdup2(&target, sizeof target));
    return self->targets->pdata[target.index];
}

static Effect effect_on_file(OperationKind kind)
{
    switch (kind) {
    case OPERATION_WRITE:
        return EFFECT_WRITE;
    case OPERATION_DELETE:
    case OPERATION_DISCARD:
        return EFFECT_DESTROY;
    case OPERATION_RUN:
        return EFFECT_EXECUTE;
    default:
        return EFFECT_READ;
    }
}

Operation *parsed_call_add_file_operation(ParsedCall *self, const CallContext *context,
                                          OperationKind kind, const SimpleCommand *command,
                                          const char *path)
{
    Target *target = parsed_call_add_target(self, context, TARGET_PATH, effect_on_file(kind), path);
    if (!target)
        return NULL;

    Operation *operation = parsed_call_add_operation(self, kind, command);
    g_ptr_array_add(operation->targets, target);
    return operation;
}

void targets_add(GPtrArray *targets, const Target *target)
{
    if (target)
        g_ptr_array_add(targets, (void *)target);
}

void operation_set_hazard(Operation *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_free(self->composed_hazard);
    self->hazard = self->composed_hazard = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}
