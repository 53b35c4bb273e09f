#include "correlator/text/sentences.h"

/*
 * A line at least this long may have been wrapped in mid-sentence. A shorter one was ended on
 * purpose.
 */
#define WRAPPED_LINE_MIN 56
#define KEY_BYTES_MAX 40

/* What the marks since the last token mean for the next one. */
typedef struct {
    bool opens, comma, code, new_line, ended;
} Separator;

static bool is_letter(char c)
{
    return g_ascii_isalnum(c) || (c & 0x80);
}

static bool starts_token(const char *text, const char *at)
{
    if (is_letter(*at))
        return true;
    /* A path or a variable may start with a mark, but a closing tag or a full stop starts nothing.
     */
    if (*at != '/' && *at != '.' && *at != '~' && *at != '$')
        return false;
    if (at > text && at[-1] == '<')
        return false;
    if (at > text && *at == '.' && (is_letter(at[-1]) || strchr(".)]'\"", at[-1])))
        return false;
    gsize marks = 1;
    while (marks < 8 && (at[marks] == '/' || at[marks] == '.'))
        marks++;
    return is_letter(at[marks]) && (marks == 1 || memchr(at, '/', marks)) &&
           (*at != '$' || g_ascii_isalpha(at[1]));
}

/*
 * Whether a new sentence starts at `at` with no space before it. That happens when text is pasted
 * onto other text, as in "…the end.Send it" or "name_Send it".
 */
static bool glued_sentence_at(const Lexicon *lexicon, const char *at)
{
    gsize length = 1;
    if (!g_ascii_isupper(*at))
        return false;
    while (g_ascii_islower(at[length]))
        length++;
    if (length < 2 || at[length] != ' ' || !is_letter(at[length + 1]))
        return false;
    Classes classes = lexicon_word(lexicon, at, length).classes;
    return (classes & (WORDS_VERB | WORD(LEAD) | WORD(OPENER) | WORD(FILLER))) &&
           !(classes & WORD(INFLECTED));
}

static const char *token_end(const Lexicon *lexicon, const char *start, bool *value, bool *glued)
{
    const char *end = start;
    bool addressed = false; /* has a slash or an at sign */
    for (const char *at = start;; at++) {
        if (is_letter(*at)) {
            if (at > start + 1 && !g_ascii_isalpha(at[-1]) && at[-1] != '-' && at[-1] != '/' &&
                end > start && (*glued = glued_sentence_at(lexicon, at)))
                return end;
            *value |= g_ascii_isdigit(*at) || (at > end && at[-1] != '\'');
            while (g_ascii_isalpha(at[0]) && g_ascii_isalpha(at[1]))
                at++;
            end = at + 1;
            continue;
        }
        switch (*at) {
        case '/':
        case '@':
            addressed = true;
            continue;
        case '.':
        case '_':
        case '-':
        case '+':
        case '~':
        case '$':
            continue;
        case '\'':
            if (at == end && !*value && g_ascii_islower(at[1]))
                continue;
            return end;
        case ':':
            if (addressed || at[1] == '/' || (*value && g_ascii_isdigit(at[1])))
                continue;
            return end;
        case '?':
        case '&':
        case '=':
        case '#':
        case '%':
            if (addressed)
                continue;
            return end;
        default:
            return end;
        }
    }
}

/* The length of a key and its colon at `at`, as in `name: ` or `"name":`, or 0. */
static inline gsize key_length(const char *at, bool line_start)
{
    bool quoted = *at == '"' || *at == '\'';
    if (!quoted && !line_start)
        return 0;
    gsize length = quoted;
    while (length < KEY_BYTES_MAX && (is_letter(at[length]) || at[length] == '_' ||
                                      at[length] == '-' || (quoted && at[length] == ' ')))
        length++;
    if (length == quoted || (quoted && at[length++] != *at) || at[length] != ':')
        return 0;
    return quoted || g_ascii_isspace(at[length + 1]) ? length + 1 : 0;
}

static gsize marker_length(const char *at)
{
    gsize digits = 0;
    while (digits < 3 && g_ascii_isdigit(at[digits]))
        digits++;
    bool marks = *at && strchr(digits ? ".)" : "-*+#", at[digits]) && at[digits];
    return marks && at[digits + 1] == ' ' ? digits + 2 : 0;
}

static bool is_fence(const char *at)
{
    return g_str_has_prefix(at, "```") || g_str_has_prefix(at, "~~~");
}

/* Whether the line after the newline at `at` carries on the same sentence. */
static bool line_is_wrapped(const SentenceScanner *self, const char *at)
{
    if (self->fenced || at - self->line < WRAPPED_LINE_MIN)
        return false;

    const char *next = at + 1 + strspn(at + 1, " ");
    bool is_blank_or_prompt = *next == '\n' || *next == '$';
    return !is_blank_or_prompt && !marker_length(next) && !key_length(next, true) &&
           !is_fence(next);
}

/* Reads what stands between the start of a line and its first sentence. */
static void read_line_start(SentenceScanner *self, Sentence *sentence)
{
    self->line = self->at;
    const char *at = self->at + strspn(self->at, " ");
    gsize digits = strspn(at, "0123456789");
    if (digits && at[digits] == ' ' && is_fence(at + digits + 1)) /* a numbered listing */
        at += digits + 1;
    sentence->paragraph |= *at == '\n';
    if (is_fence(at)) {
        self->fenced = !self->fenced;
        at += 3 + strspn(at + 3, "`~abcdefghijklmnopqrstuvwxyz");
    }
    for (gsize marker; (marker = marker_length(at)); at += marker)
        sentence->item = true;
    sentence->command = self->fenced || g_str_has_prefix(at, "$ ");
    self->at = at;
}

static void read_mark(SentenceScanner *self, Sentence *sentence, Separator *separator)
{
    const char *at = self->at++;
    switch (*at) {
    case '\n':
        separator->ended |= sentence->count && (sentence->command || !line_is_wrapped(self, at));
        separator->new_line = true;
        if (separator->ended)
            self->at = at;
        else if (sentence->count)
            self->line = self->at;
        else
            read_line_start(self, sentence);
        break;
    case '.':
    case '!':
    case '?':
        if (sentence->count && !sentence->command && !separator->code && at[1] != *at) {
            sentence->question = *at == '?';
            separator->ended = true;
        }
        break;
    case ',':
        separator->comma = true;
        break;
    case '`':
        separator->code = !separator->code;
        separator->opens = true;
        break;
    case '{':
    case '[':
        self->depth++;
        separator->opens = true;
        break;
    case '}':
    case ']':
        self->depth -= self->depth > 0;
        separator->opens = true;
        break;
    case '"':
    case '\'':
        separator->opens |= is_letter(at[1]);
        break;
    default:
        separator->opens |= strchr(":;(>|*#-", *at) != NULL;
    }
    if (*at != '\n' && sentence->count)
        sentence->introduces = *at == ':';
}

/* The length of "<name" or "</name" if a tag of HTML starts at `at`, else 0. */
static inline gsize tag_name_length(const char *at)
{
    if (*at != '<')
        return 0;
    gsize start = 1 + (at[1] == '/');
    gsize name = strspn(at + start, G_CSET_a_2_z "123456");
    return name > 0 && at[start + name] && strchr(" >/", at[start + name]) ? start + name : 0;
}

/*
 * Skips the name of an HTML tag, which is no word of the text. A tag separates paragraphs, unless
 * it only styles a few words.
 */
static void read_tag_name(SentenceScanner *self, Sentence *sentence, Separator *separator)
{
    gsize length = tag_name_length(self->at);
    gsize start = 1 + (self->at[1] == '/');
    g_autofree char *name = g_strndup(self->at + start, length - start);
    bool separates = !is_one_of(name, "a b i u em strong span code small");
    if (separates && sentence->count > 0) {
        separator->ended = true;
        return;
    }
    sentence->paragraph |= separates;
    self->at += length;
}

static void add_token(SentenceScanner *self, Sentence *sentence, Separator *separator)
{
    bool value = false;
    bool glued = false;
    const char *start = self->at;
    self->at = token_end(self->lexicon, start, &value, &glued);
    gsize length = self->at - start;
    Word word = lexicon_word(self->lexicon, start, length);
    bool capital = g_ascii_isupper(*start);
    if (*self->at == '=') /* the name of a setting or an attribute */
        word.classes &= ~WORDS_VERB;
    if (sentence->count == 0) {
        sentence->start = start;
        sentence->depth = self->depth;
    }
    sentence->tokens[sentence->count] = (Token){
        .text = start,
        .length = length,
        .term = word.term,
        .classes = word.classes,
        .value = value && !word.classes,
        .capital = capital,
        .opens = sentence->count == 0 || separator->opens || (capital && separator->new_line),
        .after_comma = separator->comma,
        .code = separator->code,
    };
    sentence->count++;
    sentence->introduces = false;
    *separator = (Separator){.code = separator->code, .ended = glued};
}

SentenceScanner sentences_of(const Lexicon *lexicon, const char *normalised)
{
    return (SentenceScanner){lexicon, normalised, normalised, normalised, 0, false};
}

bool sentence_next(SentenceScanner *self, Sentence *sentence)
{
    sentence->count = 0;
    sentence->paragraph = sentence->item = sentence->key = false;
    sentence->question = sentence->introduces = false;
    sentence->command = self->fenced;
    Separator separator = {.new_line = self->at == self->text};
    if (separator.new_line)
        read_line_start(self, sentence);

    while (*self->at && !separator.ended && sentence->count < SENTENCE_TOKENS_MAX) {
        if (*self->at == ' ') {
            self->at++;
            continue;
        }

        gsize key =
            sentence->command ? 0 : key_length(self->at, separator.new_line && !sentence->count);
        if (key && sentence->count)
            break;
        if (key) {
            const char *after = self->at + key;
            while (self->at < after && !is_letter(*self->at))
                self->at++;
            if (self->at < after)
                add_token(self, sentence, &separator);
            self->at = MAX(self->at, after);
            separator.ended = sentence->key = sentence->count > 0;
        } else if (tag_name_length(self->at)) {
            read_tag_name(self, sentence, &separator);
        } else if (starts_token(self->text, self->at)) {
            add_token(self, sentence, &separator);
        } else {
            read_mark(self, sentence, &separator);
        }
    }
    sentence->end = self->at;
    return sentence->count > 0;
}

Classes sentence_classes(const Sentence *sentence)
{
    Classes classes = 0;
    for (guint i = 0; i < sentence->count; i++)
        classes |= sentence->tokens[i].classes;
    return classes;
}

static bool is_negated(const Sentence *sentence, guint i)
{
    return token_is(sentence, i - 1, WORD(NEGATION)) ||
           (token_is(sentence, i - 2, WORD(NEGATION)) && token_is(sentence, i - 1, WORD(LEAD)));
}

static bool is_used_as_verb(const Sentence *sentence, guint i)
{
    const Token *token = &sentence->tokens[i];
    const Classes before_verbs =
        WORD(LEAD) | WORD(TO) | WORD(JOINER) | WORD(MODAL) | WORD(ASKS) | WORD(POLITE) | WORD(VERB);
    if (token->opens || token->after_comma || token_is(sentence, i - 1, before_verbs))
        return true;
    if (token_is(sentence, i - 1, WORD(DETERMINER)))
        return false;
    return token_is(sentence, i - 1, WORD(YOU) | WORD(SPEAKER)) || !(token->classes & WORD(NOUN));
}

Classes sentence_verbs(const Lexicon *lexicon, const Sentence *sentence)
{
    Classes verbs =
        lexicon_classes_within(lexicon, sentence->start, sentence->end - sentence->start);
    for (guint i = 0; i < sentence->count; i++) {
        Classes word = sentence->tokens[i].classes;
        if (!(word & WORDS_ACTING) || (word & WORD(PAST)) || is_negated(sentence, i))
            continue;

        bool wants_answer = (word & WORD(REPLIES)) && token_is(sentence, i + 1, WORD(SPEAKER)) &&
                            !token_is(sentence, i + 1, WORD(DETERMINER));
        if (!wants_answer && is_used_as_verb(sentence, i))
            verbs |= word;
    }
    return verbs & WORDS_ACTING;
}
