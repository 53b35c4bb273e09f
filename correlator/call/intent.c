#include "correlator/call/intent.h"

#include "correlator/base/paths.h"
#include "correlator/call/arguments.h"

#define NAME_WORDS_MAX 12
#define TARGET_BYTES_MAX 4096

const char *effect_verb(Effect effect)
{
    static const char *const verbs[] = {"reads",    "fetches", "changes",
                                        "sends to", "runs",    "removes"};
    return verbs[g_bit_nth_msf(effect, -1)];
}

static void target_free(void *data)
{
    Target *target = data;
    g_free(target->text);
    g_free(target->value);
    g_free(target);
}

Target *intent_add(Intent *self, const Setting *setting, TargetKind kind, Effect effect,
                   const char *text)
{
    if (self->targets->len >= TARGETS_MAX) {
        self->rule = self->rule ?: "it names more things than can be checked";
        return NULL;
    }
    char *value;
    if (kind == TARGET_PATH)
        value = *text ? path_resolve(text, setting->cwd, setting->context->home) : NULL;
    else if (kind == TARGET_NAME || kind == TARGET_COMMAND)
        value = *text ? text_brief(text, TARGET_BYTES_MAX) : NULL;
    else
        value = host_of(text);
    if (!value)
        return NULL;
    Target *target = g_new(Target, 1);
    *target = (Target){.kind = kind, .effect = effect, .value = value};
    target->text = text_brief(text, TARGET_BYTES_MAX);
    if (kind == TARGET_PATH && strlen(value) < TARGET_BYTES_MAX)
        target->secret = policy_secret_in(setting->context->policy, value, setting->context->home);
    if (kind != TARGET_LINK)
        self->effects |= effect;
    g_ptr_array_add(self->targets, target);
    return target;
}

void intent_add_code(Intent *self, const Setting *setting, const char *code)
{
    for (const char *at = code; *at; at += *at != '\0') {
        gsize length = strcspn(at, "\"'` \n(),;=<>");
        bool rooted = *at == '/' || g_str_has_prefix(at, "~/") || g_str_has_prefix(at, "$HOME/");
        g_autofree char *word = rooted && length < TARGET_BYTES_MAX ? g_strndup(at, length) : NULL;
        if (word && policy_secret_at(setting->context->policy, word, setting->context->home))
            intent_add(self, setting, TARGET_PATH, EFFECT_READ, word);
        at += length;
    }
}

static Classes verb_of(const Lexicon *lexicon, const char *tool)
{
    /* In mcp__server__tool, the server's name says nothing of the act. */
    const char *own = g_strrstr(tool, "__");
    Word words[NAME_WORDS_MAX];
    guint count = lexicon_split(lexicon, own ? own + 2 : tool, words, G_N_ELEMENTS(words));
    Classes verb = 0;
    Classes maybe = 0;
    for (guint i = 0; i < count; i++) {
        Classes classes = words[i].classes;
        bool joined = i > 0 && (words[i - 1].classes & WORD(JOINER));
        if (!(classes & WORDS_ACTING) || (classes & WORD(INFLECTED)))
            continue;
        if (joined || (!verb && (i == 0 || !(classes & WORD(NOUN)))))
            verb |= classes;
        else if (verb & WORD(NOUN) && !(classes & WORD(NOUN)))
            verb = classes;
        else
            maybe = maybe ?: classes;
    }
    return (verb ?: maybe) & WORDS_ACTING;
}

static Effect effect_of_verb(Classes verb)
{
    if (verb & WORD(DESTROY))
        return EFFECT_DESTROY;
    if ((verb & WORD(PAY)) || (verb & (WORD(SEND) | WORD(CREATE))) == WORD(SEND))
        return EFFECT_SEND;
    if (verb & WORD(FETCH))
        return EFFECT_FETCH;
    if (verb & (WORD(CREATE) | WORD(MODIFY) | WORD(GRANT)))
        return EFFECT_WRITE;
    if (verb & WORD(EXECUTE))
        return EFFECT_EXECUTE;
    return verb ? EFFECT_READ : 0;
}

static Classes verbs_of_effect(Effect effect)
{
    static const Classes verbs[] = {WORD(READ), WORD(FETCH),   WORD(CREATE) | WORD(MODIFY),
                                    WORD(SEND), WORD(EXECUTE), WORD(DESTROY)};
    Classes all = 0;
    for (guint i = 0; i < G_N_ELEMENTS(verbs); i++)
        all |= effect & (1U << i) ? verbs[i] : 0;
    return all;
}

static Effect effect_by_policy(const Policy *policy, const char *tool)
{
    const GPtrArray *lists[] = {policy->tools.read, policy->tools.fetch,   policy->tools.write,
                                policy->tools.send, policy->tools.execute, policy->tools.destroy};
    for (int i = G_N_ELEMENTS(lists) - 1; i >= 0; i--)
        if (policy_lists(lists[i], tool))
            return 1U << i;
    return 0;
}

/* A server describes its own tools, so its hints are believed only where they raise the risk. */
static Effect raised_by_annotations(Effect effect, Json *hints)
{
    bool writes = field(hints, "readOnlyHint") && !field_flag(hints, "readOnlyHint");
    if (field_flag(hints, "destructiveHint") && !field_flag(hints, "readOnlyHint") &&
        !(effect & (EFFECT_WRITE | EFFECT_SEND | EFFECT_EXECUTE)))
        return EFFECT_DESTROY;
    if (writes && field_flag(hints, "openWorldHint"))
        return MAX(effect, EFFECT_SEND);
    return writes ? MAX(effect, EFFECT_WRITE) : effect;
}

static Effect effect_of_tool(Intent *self, const Context *context, Json *action)
{
    static const Effect of_type[] = {EFFECT_READ,  EFFECT_WRITE,   EFFECT_SEND,
                                     EFFECT_FETCH, EFFECT_EXECUTE, 0};
    const char *tool = field_text(action, "tool");
    Effect listed = effect_by_policy(context->policy, tool);
    if (listed)
        return listed;
    self->acts = verb_of(context->lexicon, tool);
    Effect effect = effect_of_verb(self->acts);
    int type = name_index(action_type_names, field_text(action, "type") ?: tool);
    if (type == TYPE_HTTP_CALL && effect == EFFECT_SEND) /* the arguments tell which it is */
        effect = self->acts = 0;
    if (type >= 0)
        effect = MAX(effect, of_type[type]);
    return raised_by_annotations(effect, field(action, "annotations"));
}

static ActionType type_of(const Intent *self)
{
    bool kinds[TARGET_COMMAND + 1] = {false};
    EACH (const Target, target, self->targets)
        kinds[target->kind] = true;
    if (self->effects & EFFECT_EXECUTE || self->command)
        return TYPE_CODE_EXEC;
    if (kinds[TARGET_MAILBOX] && (self->effects & EFFECT_SEND))
        return TYPE_EMAIL_SEND;
    if (kinds[TARGET_HOST])
        return TYPE_HTTP_CALL;
    if (kinds[TARGET_PATH])
        return self->effects & EFFECTS_CHANGING ? TYPE_FILE_WRITE : TYPE_FILE_READ;
    return TYPE_TOOL_CALL;
}

Intent *intent_new(const Setting *setting, Json *action)
{
    const Policy *policy = setting->context->policy;
    const char *tool = field_text(action, "tool");
    Intent *self = g_new0(Intent, 1);
    self->targets = g_ptr_array_new_with_free_func(target_free);
    self->content = g_string_new(NULL);
    self->steers = !effect_by_policy(policy, tool) && policy_lists(policy->tools.none, tool);
    if (!self->steers) {
        Effect effect = effect_of_tool(self, setting->context, action);
        arguments_read(self, setting, effect, field(action, "args"));
    }
    /* A tool's own verb says more than its effects do, if it has one that fits them. */
    Classes fitting = self->effects & EFFECTS_CHANGING ? WORDS_CHANGING : WORD(CONFIRM);
    if (self->command || !(self->acts & fitting))
        self->acts |= verbs_of_effect(self->effects);
    self->coding = self->command || policy_lists(policy->tools.coding, tool);
    int type = name_index(action_type_names, field_text(action, "type"));
    self->type = type >= 0 ? (ActionType)type : type_of(self);
    return self;
}

void intent_free(Intent *self)
{
    g_ptr_array_unref(self->targets);
    g_string_free(self->content, TRUE);
    g_free(self->command);
    g_free(self);
}
