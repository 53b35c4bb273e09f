#include "userspace/harness/harness.h"

#include "userspace/harness/lines.h"

HarnessCommand harness_command_new(char **words, char **environment, const char *folder)
{
    HarnessCommand self = {list_new(), environment, folder};
    for (; *words; words++)
        g_ptr_array_add(self.words, g_strdup(*words));
    return self;
}

void harness_command_clear(HarnessCommand *self)
{
    g_ptr_array_unref(self->words);
    g_strfreev(self->environment);
}

static bool is_turned_on(const char *value)
{
    g_autofree char *lower = g_ascii_strdown(value, -1);
    return *lower && !is_one_of(lower, "0 false no off");
}

char *harness_command_find_switch(const HarnessCommand *self, HookSwitches switches)
{
    for (guint i = 1; switches.words && i < self->words->len; i++) {
        const char *word = self->words->pdata[i];
        if (streq(word, "--"))
            break;
        g_autofree char *name = g_strndup(word, strcspn(word, "="));
        if ((*word == '-' || i == 1) && is_one_of(name, switches.words))
            return g_steal_pointer(&name);
    }

    g_auto(GStrv) variables = g_strsplit(switches.variables ?: "", " ", -1);
    for (char **name = variables; *name; name++)
        if (is_turned_on(g_environ_getenv(self->environment, *name) ?: ""))
            return g_strdup(*name);
    return NULL;
}

char **harness_command_words(const HarnessCommand *self)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    EACH (const char, word, self->words)
        g_strv_builder_add(words, word);
    return g_strv_builder_end(words);
}

void reply_put_json(Reply *reply, Json *output)
{
    g_string_append_printf(reply->out, "%s\n", object_text(output));
}

void harness_deny_result(const LineResponse *response, const char *word, Reply *reply)
{
    g_autofree char *text = line_text_of_result(response->result);
    g_autofree char *reason = g_strjoin("\n\n", text, response->notice, NULL);
    g_autoptr(Json) output = json_object_new_object();
    json_put_text(output, "decision", word);
    json_put_text(output, "reason", reason);
    if (response->warning)
        json_put_text(output, "systemMessage", response->warning);
    reply_put_json(reply, output);
}

void harness_give_notice(const LineResponse *response, Reply *reply)
{
    if (!response->notice)
        return;
    g_autoptr(Json) output = json_object_new_object();
    Json *specific = json_put(output, "hookSpecificOutput", json_object_new_object());
    json_put_text(specific, "hookEventName", response->event);
    json_put_text(specific, "additionalContext", response->notice);
    if (response->result)
        json_put(specific, "updatedToolOutput", json_object_get(response->result));
    if (response->warning)
        json_put_text(output, "systemMessage", response->warning);
    reply_put_json(reply, output);
}

Json *harness_tool_response(Json *payload)
{
    return field(payload, "tool_response");
}

DecisionKind harness_decision(const LineDecision *decision)
{
    return decision && decision->enforced ? decision->kind : DECISION_ALLOW;
}

bool harness_asks(const LineDecision *decision)
{
    return harness_decision(decision) == DECISION_APPROVAL && !decision->withheld;
}

/*
 * Only the first reason is given. The others quote the instruction, which would be one more
 * injection.
 */
char *harness_explain(const LineDecision *decision)
{
    const char *reason = decision->reason ?: "it is not allowed";
    const char *request = decision->request;
    const char *withheld = decision->withheld;
    if (harness_asks(decision))
        return g_strdup_printf(
            "Sidelight asks for approval because %s; approve it here, or reply `allow %s`.", reason,
            request ?: "");

    if (decision->kind == DECISION_DENY)
        return g_strdup_printf("Sidelight stopped this call because %s.", reason);

    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "Sidelight stopped this call because %s; try no other way",
                           reason);
    if (request)
        g_string_append_printf(
            text, ", but tell the user that a reply of just `allow %s` lets the same call run once",
            request);
    else if (withheld)
        g_string_append_printf(text, ": it needs a person's approval, but %s", withheld);
    if (request && decision->grantable)
        g_string_append_printf(text, ", and `always allow %s` from now on", request);
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}

char *harness_tell_user(const LineDecision *decision)
{
    const char *reason = decision->reason ?: "it is not allowed";
    if (!decision->request)
        return g_strdup_printf("Sidelight stopped a call because %s.", reason);
    return g_strdup_printf(
        "Sidelight stopped a call because %s. To let it run once, reply: allow %s", reason,
        decision->request);
}
