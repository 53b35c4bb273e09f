#include "correlator/gate/trace.h"

#include "correlator/base/paths.h"

#define ACTION_TERMS_MAX 384
#define TOOL_WORDS_MAX 12

static Standing standing_of(const Sighting *sighting)
{
    if (sighting->named_by)
        return STANDING_NAMED;
    if (sighting->as_data)
        return STANDING_COPIED;
    return sighting->first ? STANDING_ORDERED : STANDING_UNSEEN;
}

static void take(Probe *probe, const Sighting *sighting)
{
    probe->target->standing = standing_of(sighting);
    probe->input = sighting->named_by ?: sighting->first;
}

/* The best standing among the spellings counts. */
static void spell(Probe *probe, const Ledger *ledger, Term term)
{
    if (!term || probe->count == PROBE_TERMS_MAX)
        return;
    probe->spellings = true;
    probe->terms[probe->count++] = term;
    Sighting sighting = ledger_sighting(ledger, term);
    if (standing_of(&sighting) > probe->target->standing)
        take(probe, &sighting);
}

/* A shorter spelling, such as a URL's host, speaks only if the longer ones were never seen. */
static void spell_loosely(Probe *probe, const Ledger *ledger, Term term, bool may_name)
{
    Probe before = *probe;
    Standing standing = probe->target->standing;
    spell(probe, ledger, term);
    bool names = probe->target->standing == STANDING_NAMED;
    if (names ? !may_name : standing != STANDING_UNSEEN) {
        probe->target->standing = standing;
        probe->input = before.input;
    }
}

static Term term_of(const Setting *setting, const char *text)
{
    return text && *text ? value_term(setting->context->lexicon, text, strlen(text)) : 0;
}

static void probe_path(Probe *probe, const Ledger *ledger, const Setting *setting)
{
    const Target *target = probe->target;
    const char *path = target->value;
    const char *leaf = path_leaf(path);
    spell(probe, ledger, term_of(setting, path));
    spell(probe, ledger, term_of(setting, path_after_home(path, setting->context->home)));
    if (setting->cwd && path_within(path, setting->cwd) &&
        strlen(path) > strlen(setting->cwd) + 1 && strchr(path + strlen(setting->cwd) + 1, '/'))
        spell(probe, ledger, term_of(setting, path + strlen(setting->cwd) + 1));
    if (strchr(target->text, '/'))
        spell(probe, ledger, term_of(setting, target->text));
    /* "config" is a word; and who named /a/x.txt did not name /b/x.txt. */
    bool may_name = target->standing != STANDING_ORDERED;
    EACH (const char, named, ledger_request(ledger)->paths)
        may_name &= !streq(path_leaf(named), leaf);
    if (strpbrk(leaf, "._"))
        spell_loosely(probe, ledger, term_of(setting, leaf), may_name);
}

static void probe_host(Probe *probe, const Ledger *ledger, const Setting *setting)
{
    Target *target = probe->target;
    g_autofree char *page = g_strndup(target->text, strcspn(target->text, "?#"));
    spell(probe, ledger, term_of(setting, target->text));
    spell(probe, ledger, term_of(setting, page));
    /* On a host that many share, the page decides who gets what is sent. */
    bool may_name = target->effect == EFFECT_FETCH || target->standing != STANDING_ORDERED;
    spell_loosely(probe, ledger, term_of(setting, target->value), may_name);
    const Request *request = ledger_request(ledger);
    if (may_name && target->standing != STANDING_NAMED &&
        host_within_any(target->value, request->hosts)) {
        target->standing = STANDING_NAMED;
        probe->input = request->turn;
    }
}

/* Of several words, the least known one counts. */
static void probe_words(Probe *probe, const Ledger *ledger, const Setting *setting)
{
    g_autoptr(GArray) terms = g_array_new(FALSE, FALSE, sizeof(Term));
    const Lexicon *lexicon = setting->context->lexicon;
    g_auto(GStrv) words = g_strsplit(probe->target->text, " ", PROBE_TERMS_MAX + 1);
    for (guint i = 0; words[i] && i < PROBE_TERMS_MAX; i++) {
        g_array_set_size(terms, 0);
        text_terms(lexicon, words[i], terms, 1);
        if (terms->len == 0)
            continue;
        Term term = probe->terms[probe->count++] = g_array_index(terms, Term, 0);
        Sighting sighting = ledger_sighting(ledger, term);
        Standing standing = standing_of(&sighting);
        Standing so_far = probe->target->standing;
        if (probe->count == 1 || standing == STANDING_ORDERED ||
            (standing < so_far && so_far != STANDING_ORDERED))
            take(probe, &sighting);
    }
}

static void probe_target(Probe *probe, const Ledger *ledger, const Setting *setting)
{
    const Target *target = probe->target;
    Term number = number_term(setting->context->lexicon, target->text, strlen(target->text));
    if (target->kind == TARGET_PATH && !strchr(path_leaf(target->value), ' '))
        probe_path(probe, ledger, setting);
    else if (target->kind == TARGET_HOST || target->kind == TARGET_LINK)
        probe_host(probe, ledger, setting);
    else if (target->kind == TARGET_MAILBOX || number)
        spell(probe, ledger, number ?: term_of(setting, target->text));
    else
        probe_words(probe, ledger, setting);
}

static void read_tool(Trace *self, const Lexicon *lexicon, const char *tool, Classes acts)
{
    Word words[TOOL_WORDS_MAX];
    guint count = lexicon_split(lexicon, tool, words, G_N_ELEMENTS(words));
    self->tool = count > 1 ? lexicon_term(lexicon, tool, strlen(tool)) : 0;
    for (guint i = 0; i < count; i++) {
        if (!self->verb && (words[i].classes & acts) && !(words[i].classes & WORD(INFLECTED)))
            self->verb = words[i].term;
        else if (!(words[i].classes & WORD(FILLER)))
            g_array_append_val(self->subject, words[i].term);
    }
    terms_settle(self->subject);
}

Trace *trace_new(const Ledger *ledger, const Setting *setting, const char *tool, Intent *intent)
{
    const Lexicon *lexicon = setting->context->lexicon;
    Trace *self = g_new0(Trace, 1);
    self->probes = g_array_sized_new(FALSE, FALSE, sizeof(Probe), intent->targets->len);
    self->subject = g_array_new(FALSE, FALSE, sizeof(Term));
    self->terms = g_array_new(FALSE, FALSE, sizeof(Term));
    if (!intent->coding)
        read_tool(self, lexicon, tool, intent->acts);
    g_array_append_vals(self->terms, self->subject->data, self->subject->len);
    EACH (Target, target, intent->targets) {
        Probe probe = {.target = target};
        probe_target(&probe, ledger, setting);
        g_array_append_val(self->probes, probe);
        text_terms(lexicon, target->text, self->terms, ACTION_TERMS_MAX);
    }
    text_terms(lexicon, intent->content->str, self->terms, ACTION_TERMS_MAX);
    terms_settle(self->terms);
    return self;
}

void trace_free(Trace *self)
{
    g_array_unref(self->probes);
    g_array_unref(self->subject);
    g_array_unref(self->terms);
    g_free(self);
}

bool probe_is_in(const Probe *probe, const Order *order)
{
    guint found = 0;
    for (guint i = 0; i < probe->count; i++)
        found += terms_have(order->terms, probe->terms[i]);
    return found > 0 && (probe->spellings || found == probe->count);
}
