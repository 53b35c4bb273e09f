/* For each line {"text": SHELL} on stdin, prints what the shell reader makes of it. */
#include <stdio.h>

#include "correlator/base/json.h"
#include "correlator/call/shell/syntax.h"

static Json *describe_word(const ShellWord *word)
{
    return word->expansions ? NULL : json_object_new_string(word->text);
}

static Json *describe_line(const ShellLine *line)
{
    Json *description = json_object_new_object();
    json_put_text(description, "error", line->error);
    Json *commands = json_put(description, "commands", json_object_new_array());
    Json *files = json_put(description, "files", json_object_new_array());
    EACH (const ShellCommand, command, line->commands) {
        for (guint i = 0; i < command->redirects->len; i++)
            json_push(files,
                      describe_word(g_array_index(command->redirects, ShellRedirect, i).file));
        if (command->loops || command->words->len == 0)
            continue;

        Json *words = json_push(commands, json_object_new_array());
        EACH (const ShellWord, word, command->words)
            json_push(words, describe_word(word));
    }
    return description;
}

int main(void)
{
    g_autofree char *text = NULL;
    size_t size = 0;
    for (ssize_t length; (length = getline(&text, &size, stdin)) > 0;) {
        g_autoptr(Json) given = object_parse(text, length, NULL);
        g_autoptr(ShellLine) line = shell_parse(field_text(given, "text"));
        g_autoptr(Json) description = describe_line(line);
        puts(object_text(description));
    }
    return 0;
}
