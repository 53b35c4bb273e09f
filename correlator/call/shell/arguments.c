/* Words as a shell takes them in its arguments. */
#include "correlator/call/shell/syntax.h"

ShellOperand shell_first_operand(const char *const *argv, guint count)
{
    ShellOperand self = {1};
    for (; self.index < count && strchr("-+", *argv[self.index] ?: ' '); self.index++) {
        const char *word = argv[self.index];
        bool bundle = word[1] && word[1] != '-';
        self.is_code |= *word == '-' && bundle && strchr(word, 'c');
        self.is_argument |= *word == '-' && bundle && strchr(word, 's');
        self.index += (bundle && strpbrk(word, "oO")) || is_one_of(word, "--rcfile --init-file");
    }
    self.word = self.index < count ? argv[self.index] : NULL;
    return self;
}

const char *shell_script_argument(const char *const *argv, guint count)
{
    ShellOperand operand = shell_first_operand(argv, count);
    return operand.is_code ? operand.word : NULL;
}

const char *shell_script_file(char **argv)
{
    ShellOperand operand = shell_first_operand((const char *const *)argv, g_strv_length(argv));
    return operand.is_code || operand.is_argument ? NULL : operand.word;
}

char *shell_quote(const char *text)
{
    bool plain = *text && !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=@%:,./")];
    return plain ? g_strdup(text) : g_shell_quote(text);
}
