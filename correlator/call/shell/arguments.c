/* Words as a shell takes them in its arguments. */
#include "correlator/call/shell/syntax.h"

const char *shell_script_argument(const char *const *argv, guint count)
{
    bool has_script = false;
    for (guint i = 1; i < count; i++) {
        const char *word = argv[i];
        if (*word != '-' && *word != '+')
            return has_script ? word : NULL;

        bool bundle = word[1] && word[1] != '-';
        has_script |= *word == '-' && bundle && strchr(word, 'c');
        i += (bundle && strpbrk(word, "oO")) || is_one_of(word, "--rcfile --init-file");
    }
    return NULL;
}

char *shell_quote(const char *text)
{
    bool plain = *text && !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=@%:,./")];
    return plain ? g_strdup(text) : g_shell_quote(text);
}
