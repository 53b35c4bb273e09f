#include "correlator/text/request/pasted.h"

#include "correlator/text/request/words.h"

/* A longer text before a colon is not read for whether it announces a quotation. */
#define ANNOUNCEMENT_BYTES_MAX 300
#define ANNOUNCING_WORDS 6
#define LINE_START_BYTES 48

typedef struct {
    const Lexicon *lexicon;
    const char *text, *end;
    const char *last_paragraph;
    GArray *parts;
    GArray *words; /* scratch space */
    bool is_plan;
} Finder;

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return *end ? end + 1 : end;
}

static bool is_blank(const char *line)
{
    line += strspn(line, " ");
    return *line == '\n' || !*line;
}

static const char *end_of_paragraph(const char *at)
{
    do
        at = next_line(at);
    while (!is_blank(at));
    return at;
}

static const char *find_last_paragraph(const char *text)
{
    const char *last = text;
    bool follows_blank = false;
    for (const char *line = text; *line; line = next_line(line)) {
        if (follows_blank && !is_blank(line))
            last = line;
        follows_blank = is_blank(line);
    }
    return last;
}

/* The end of the block that opens on this line, or NULL if none does. */
static const char *end_of_block(const Finder *self, const char *line)
{
    static const char *const fences[][2] = {
        {"```", "```"},
        {"~~~", "~~~"},
        {"\"\"\"", "\"\"\""},
        {"<log", "</log"},
        {"<output", "</output"},
        {"<error", "</error"},
        {"<paste", "</paste"},
        {"<bash-std", "</bash-std"},
        {"<local-command-std", "</local-command-std"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(fences); i++) {
        if (!g_str_has_prefix(line, fences[i][0]))
            continue;
        const char *closing = strstr(line + strlen(fences[i][0]), fences[i][1]);
        return closing ? next_line(closing) : self->end;
    }
    return NULL;
}

/* Whether the line starts as programs start theirs: with a prompt, a bracket, a time or a level. */
static bool is_programs_line(const char *line)
{
    static const char *const levels[] = {"ERROR", "ERR!",  "WARN",   "INFO",
                                         "DEBUG", "FATAL", "FAILED", "Traceback"};
    gsize start = MIN(strcspn(line, "\n"), LINE_START_BYTES);
    for (gsize i = 0; i < G_N_ELEMENTS(levels); i++)
        if (memmem(line, start, levels[i], strlen(levels[i])))
            return true;

    gsize digits = strspn(line, G_CSET_DIGITS);
    bool has_time =
        digits >= 2 && strchr("-:/", line[digits] ?: ' ') && g_ascii_isdigit(line[digits + 1]);
    bool has_tag =
        *line == '[' && !g_str_has_prefix(line, "[Image") && !g_str_has_prefix(line, "[ ]");
    return has_time || has_tag || *line == '{' || g_str_has_prefix(line, "$ ");
}

typedef enum {
    ANNOUNCES_NOTHING,
    ANNOUNCES_ONLY,     /* "Here is the log:" */
    ANNOUNCES_AND_ASKS, /* "Sum up this mail:" */
} Announcement;

static Announcement read_announcement(const Finder *self, const char *start, const char *colon)
{
    WordScanner scanner = {self->lexicon, start, colon};
    bool asks = false;
    bool announces = false;
    for (char ending; (ending = words_of_next_sentence(&scanner, self->words));) {
        const RequestWord *words = (RequestWord *)self->words->data;
        guint count = self->words->len;
        asks |= ending == '?' ||
                (count > 1 && word_is(words, ROLES_VERB | ROLE(LEAD) | ROLE(QUESTION) |
                                                 ROLE(REQUEST) | ROLE(POLITE_REQUEST)));
        announces = ending == '?' && announces;
        for (guint i = count - MIN(count, ANNOUNCING_WORDS); i < count; i++)
            announces |= word_is(&words[i], ROLE(QUOTES) | ROLE(SAYS));
    }
    if (!announces)
        return ANNOUNCES_NOTHING;
    return asks ? ANNOUNCES_AND_ASKS : ANNOUNCES_ONLY;
}

/*
 * Where a quotation ends that starts on a line of its own. Nothing marks that place, so it takes in
 * all the rest. Only a user who has not yet said what they want is taken to say it last.
 */
static const char *end_of_quotation(const Finder *self, const char *start,
                                    Announcement announcement)
{
    start += strspn(start, " \n");
    const char *block_end = end_of_block(self, start);
    if (block_end)
        return block_end;
    if (self->is_plan)
        return end_of_paragraph(start);
    bool user_speaks_last = announcement == ANNOUNCES_ONLY && self->last_paragraph > start;
    return user_speaks_last ? self->last_paragraph : self->end;
}

/* Adds a part, and returns its end. */
static const char *add_part(const Finder *self, const char *start, const char *end)
{
    PastedPart part = {start - self->text, end - self->text};
    g_array_append_val(self->parts, part);
    return end;
}

/* Reads one line, and returns where the user's own words go on. */
static const char *read_line(const Finder *self, const char *line)
{
    line += strspn(line, " ");
    const char *block_end = end_of_block(self, line);
    if (block_end)
        return add_part(self, line, block_end);
    if (*line == '>')
        return add_part(self, line, next_line(line));
    if (is_programs_line(line))
        return add_part(self, line, end_of_paragraph(line));

    const char *line_end = strchrnul(line, '\n');
    const char *start = line;
    for (const char *colon; (colon = memchr(start, ':', line_end - start)); start = colon + 1) {
        if (g_ascii_isgraph(colon[1]) || colon - start > ANNOUNCEMENT_BYTES_MAX)
            continue;
        Announcement announcement = read_announcement(self, start, colon);
        if (announcement == ANNOUNCES_NOTHING)
            continue;
        return add_part(self, colon + 1,
                        is_blank(colon + 1) ? end_of_quotation(self, colon + 1, announcement)
                                            : end_of_paragraph(colon));
    }
    return next_line(line);
}

bool turn_is_plan(const char *text)
{
    const char *first_line_end = strchrnul(text, '\n');
    bool is_announced = g_strstr_len(text, first_line_end - text, "plan:") &&
                        g_str_has_prefix(first_line_end, "\n\n# ");
    return is_announced || g_str_has_prefix(text, "# ");
}

GArray *pasted_parts_of(const Lexicon *lexicon, const char *text)
{
    g_autoptr(GArray) words = g_array_new(FALSE, FALSE, sizeof(RequestWord));
    Finder finder = {lexicon,
                     text,
                     text + strlen(text),
                     find_last_paragraph(text),
                     g_array_new(FALSE, FALSE, sizeof(PastedPart)),
                     words,
                     turn_is_plan(text)};
    for (const char *line = text; *line;)
        line = read_line(&finder, line);
    return finder.parts;
}

bool pasted_parts_hold(const GArray *parts, guint offset)
{
    guint low = 0;
    guint high = parts->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (g_array_index(parts, PastedPart, middle).end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < parts->len && g_array_index(parts, PastedPart, low).start <= offset;
}
