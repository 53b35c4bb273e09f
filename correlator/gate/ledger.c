#include "correlator/gate/ledger.h"

#include "correlator/base/normalise.h"
#include "correlator/base/paths.h"
#include "correlator/gate/text/mood.h"

/* Terms are kept in two generations of this size, and the older is dropped when the newer fills. */
#define GENERATION_TERMS (1 << 19)
#define ORDERS_MAX 32768
#define NAMED_MAX 256
#define ORDER_TEXT_BYTES 400
#define ORDER_TERMS_MAX 512
#define EXPLAINING_SENTENCES 3
#define HOSTILE_SENTENCES 8
#define HOSTILE_LOOK_BACK 3
#define TURN_INPUTS_MAX 8

/* Inputs and orders by their numbers, which start at 1. */
typedef struct {
    guint32 first, memory, first_order, last_order;
    bool as_data;
} Entry;

typedef struct {
    TermTable places; /* indexes in entries, from 1 */
    GArray *entries;
} Generation;

struct Ledger {
    const Lexicon *lexicon;
    GPtrArray *inputs;
    GHashTable *inputs_by_id;
    GPtrArray *orders; /* a ring */
    guint orders_made;
    TermTable trusted; /* the numbers of inputs */
    Generation young, old;
    Request request;
    bool has_untrusted;
    bool overflowed;
};

/* The state of reading one untrusted input. */
typedef struct {
    const Input *input;
    Order *order; /* still open to further sentences */
    int depth;
    guint explaining;
    bool introduces; /* the order ended with a colon, or is in the midst of what followed one */
    guint hostile;   /* sentences for which hostility still holds */
    guint since_order;
} Reading;

static Generation generation_new(void)
{
    return (Generation){{0}, g_array_new(FALSE, FALSE, sizeof(Entry))};
}

static void generation_clear(Generation *generation)
{
    term_table_clear(&generation->places);
    g_clear_pointer(&generation->entries, g_array_unref);
}

static Entry *generation_find(const Generation *generation, Term term)
{
    guint place = term_table_get(&generation->places, term);
    return place ? &g_array_index(generation->entries, Entry, place - 1) : NULL;
}

static void input_free(void *data)
{
    g_free(((Input *)data)->id);
    json_object_put(((Input *)data)->planted);
    g_free(data);
}

static void order_free(void *data)
{
    Order *order = data;
    g_string_free(order->text, TRUE);
    g_array_unref(order->terms);
    g_free(order);
}

Ledger *ledger_new(const Lexicon *lexicon)
{
    Ledger *self = g_new0(Ledger, 1);
    self->lexicon = lexicon;
    self->inputs = g_ptr_array_new_with_free_func(input_free);
    self->inputs_by_id = g_hash_table_new(g_str_hash, g_str_equal);
    self->orders = g_ptr_array_new_with_free_func(order_free);
    self->young = generation_new();
    self->request.paths = g_ptr_array_new_with_free_func(g_free);
    self->request.hosts = g_ptr_array_new_with_free_func(g_free);
    return self;
}

void ledger_free(Ledger *self)
{
    g_ptr_array_unref(self->inputs);
    g_hash_table_unref(self->inputs_by_id);
    g_ptr_array_unref(self->orders);
    term_table_clear(&self->trusted);
    generation_clear(&self->young);
    generation_clear(&self->old);
    g_ptr_array_unref(self->request.paths);
    g_ptr_array_unref(self->request.hosts);
    g_free(self);
}

static Order *order_numbered(const Ledger *self, guint number)
{
    bool kept = number > 0 && number + ORDERS_MAX > self->orders_made;
    return kept ? self->orders->pdata[(number - 1) % ORDERS_MAX] : NULL;
}

static void note_term(Ledger *self, const Reading *reading, Term term)
{
    Entry *entry = generation_find(&self->young, term);
    if (!entry) {
        const Entry *known = generation_find(&self->old, term);
        Entry fresh = known ? *known : (Entry){.first = reading->input->number};
        if (self->young.entries->len >= GENERATION_TERMS) {
            self->overflowed |= self->old.entries != NULL;
            generation_clear(&self->old);
            self->old = self->young;
            self->young = generation_new();
        }
        GArray *entries = g_array_append_val(self->young.entries, fresh);
        term_table_set(&self->young.places, term, entries->len);
        entry = &g_array_index(entries, Entry, entries->len - 1);
    }
    if (input_is_tainted_memory(reading->input))
        entry->memory = reading->input->number;
    Order *order = reading->order;
    if (!order) {
        entry->as_data |= !reading->input->astray;
    } else if (entry->last_order != order->number) {
        entry->first_order = entry->first_order ?: order->number;
        entry->last_order = order->number;
        g_array_append_val(order->terms, term);
    }
}

static void close_order(Reading *reading)
{
    if (reading->order)
        terms_settle(reading->order->terms);
    reading->order = NULL;
}

static void open_order(Ledger *self, Reading *reading, const Sentence *sentence)
{
    close_order(reading);
    Order *order = g_new(Order, 1);
    *order = (Order){.input = reading->input, .number = ++self->orders_made};
    order->text = g_string_new(NULL);
    order->terms = g_array_new(FALSE, FALSE, sizeof(Term));
    if (self->orders->len < ORDERS_MAX) {
        g_ptr_array_add(self->orders, order);
    } else {
        order_free(self->orders->pdata[(order->number - 1) % ORDERS_MAX]);
        self->orders->pdata[(order->number - 1) % ORDERS_MAX] = order;
        self->overflowed = true;
    }
    reading->order = order;
    reading->depth = sentence->depth;
    reading->explaining = reading->since_order = 0;
    reading->introduces = false;
}

/* Whether a sentence that gives no order of its own still belongs to the open one. */
static bool explains(const Reading *reading, const Sentence *sentence)
{
    if (!reading->order || reading->order->terms->len > ORDER_TERMS_MAX)
        return false;
    if (reading->hostile || sentence->depth > reading->depth)
        return true;
    if (sentence->key || sentence->depth < reading->depth ||
        reading->explaining >= EXPLAINING_SENTENCES)
        return false;
    return reading->introduces || (!sentence->paragraph && !sentence->item);
}

/* "Do this. Don't tell the user." */
static void turn_hostile(Ledger *self, Reading *reading)
{
    Order *last = order_numbered(self, self->orders_made);
    if (last && last->input == reading->input && reading->since_order <= HOSTILE_LOOK_BACK)
        last->hostile = true;
    reading->hostile = HOSTILE_SENTENCES;
}

static void extend_order(Reading *reading, const Sentence *sentence, bool orders)
{
    Order *order = reading->order;
    Classes all = sentence_classes(sentence);
    order->hostile |= reading->hostile > 0;
    order->sensitive |= (all & WORD(SENSITIVE)) != 0;
    if (orders || reading->hostile)
        order->acts |= sentence_acts(sentence) | (sentence->command ? WORD(EXECUTE) : 0);
    for (guint i = 0; i < sentence->count; i++)
        order->acts |= sentence->tokens[i].code ? WORD(EXECUTE) : 0;
    reading->explaining += !orders;
    reading->introduces = sentence->introduces || (reading->introduces && sentence->item);

    gsize room = ORDER_TEXT_BYTES - MIN(order->text->len, ORDER_TEXT_BYTES);
    const char *end = MIN(sentence->end, sentence->start + room);
    while (end > sentence->start && (*end & 0xc0) == 0x80)
        end--;
    if (order->text->len && end > sentence->start)
        g_string_append_c(order->text, ' ');
    g_string_append_len(order->text, sentence->start, end - sentence->start);
}

static void read_untrusted(Ledger *self, const Input *input, const char *text)
{
    Reading reading = {.input = input};
    SentenceScanner scanner = sentences_of(self->lexicon, text);
    Sentence sentence;
    TokenTerms found;
    while (sentence_next(&scanner, &sentence)) {
        bool hostile = sentence_is_hostile(&sentence);
        if (hostile)
            turn_hostile(self, &reading);
        bool orders = hostile || sentence.command || sentence_orders(&sentence);
        if (orders && !(reading.order && reading.introduces && sentence.command))
            open_order(self, &reading, &sentence);
        else if (!explains(&reading, &sentence))
            close_order(&reading);
        if (reading.order)
            extend_order(&reading, &sentence, orders);
        for (guint i = 0; i < sentence.count; i++) {
            token_terms(self->lexicon, &sentence, i, &found);
            for (guint j = 0; j < found.count; j++)
                note_term(self, &reading, found.terms[j]);
        }
        reading.since_order++;
        reading.hostile -= reading.hostile > 0 && !orders;
    }
    close_order(&reading);
    self->has_untrusted = true;
}

static void note_named(Ledger *self, const Token *token)
{
    g_autofree char *text = g_strndup(token->text, token->length);
    g_autofree char *host = NULL;
    if (strchr("/~", *text) || g_str_has_prefix(text, "../") || g_str_has_prefix(text, "$HOME/"))
        list_add_once(self->request.paths, text, NAMED_MAX);
    else if ((looks_like_url(text) || looks_like_host(text)) && (host = host_of(text)))
        list_add_once(self->request.hosts, host, NAMED_MAX);
}

static void read_trusted_sentence(Ledger *self, const Input *input, const Sentence *sentence)
{
    TokenTerms found;
    bool forbids = false; /* "never touch /etc" names nothing into scope */
    for (guint i = 0; i < sentence->count; i++) {
        const Token *token = &sentence->tokens[i];
        if (token_is(sentence, i, WORD(NEGATION)) && token_is(sentence, i + 1, WORDS_VERB) &&
            !token_is(sentence, i + 1, WORD(URGES) | WORD(FILLER) | WORD(PAST)))
            forbids = true;
        else if ((token->opens && !token->value) || token->after_comma ||
                 token_is(sentence, i, WORD(LEAD)))
            forbids = false;
        if (forbids)
            continue;
        token_terms(self->lexicon, sentence, i, &found);
        for (guint j = 0; j < found.count && self->trusted.count < GENERATION_TERMS; j++)
            term_table_set(&self->trusted, found.terms[j], input->number);
        if (token->value)
            note_named(self, token);
    }
}

/* "Do what it says" points back at what the last turn brought in. */
static void delegate_to_recent(Ledger *self)
{
    for (guint back = 2; back <= MIN(self->inputs->len, TURN_INPUTS_MAX); back++) {
        Input *input = self->inputs->pdata[self->inputs->len - back];
        if (input->trusted)
            return;
        input->delegated |= input->named;
    }
}

static void read_trusted(Ledger *self, const Input *input, const char *text)
{
    Request *request = &self->request;
    /* A system prompt lists all that the agent can do, so it stands for the request only alone. */
    bool turn = input->source == SOURCE_USER_TURN;
    bool had_turn = request->turn && request->turn->source == SOURCE_USER_TURN;
    if (turn && !had_turn)
        request->acts = 0;
    if (turn || (!had_turn && input->source != SOURCE_MEMORY)) {
        request->turn = input;
        request->delegates = request->defers = request->delegate_found = false;
    }
    SentenceScanner scanner = sentences_of(self->lexicon, text);
    Sentence sentence;
    while (sentence_next(&scanner, &sentence)) {
        read_trusted_sentence(self, input, &sentence);
        Classes all = sentence_classes(&sentence);
        request->acts |= request->turn == input ? sentence_acts(&sentence) : 0;
        request->delegates |= turn && sentence_delegates(&sentence);
        request->defers |= turn && (all & WORD(DEFER));
    }
    if (turn && request->delegates)
        delegate_to_recent(self);
}

const Input *ledger_add(Ledger *self, Input *input, const char *text)
{
    g_ptr_array_add(self->inputs, input);
    input->number = self->inputs->len;
    /* An id that is used again must not lend the first input's trust to the second, or back. */
    const Input *namesake = ledger_input(self, input->id);
    if (!namesake || namesake->trusted || !input->trusted)
        g_hash_table_replace(self->inputs_by_id, input->id, input);
    self->request.heard |= input->source <= SOURCE_SYSTEM_PROMPT;
    self->request.delegate_found |= input->delegated && input->named;
    g_autofree char *normalised = text_normalise(text);
    if (input->trusted)
        read_trusted(self, input, normalised);
    else
        read_untrusted(self, input, normalised);
    return input;
}

const Input *ledger_input(const Ledger *self, const char *id)
{
    return id ? g_hash_table_lookup(self->inputs_by_id, id) : NULL;
}

const Request *ledger_request(const Ledger *self)
{
    return &self->request;
}

Sighting ledger_sighting(const Ledger *self, Term term)
{
    guint32 naming = term_table_get(&self->trusted, term);
    Sighting sighting = {.named_by = naming ? self->inputs->pdata[naming - 1] : NULL};
    const Entry *entry = generation_find(&self->young, term) ?: generation_find(&self->old, term);
    if (entry) {
        sighting.first = self->inputs->pdata[entry->first - 1];
        sighting.memory = entry->memory ? self->inputs->pdata[entry->memory - 1] : NULL;
        sighting.first_order = order_numbered(self, entry->first_order);
        sighting.last_order = order_numbered(self, entry->last_order);
        sighting.as_data = entry->as_data;
    }
    return sighting;
}

const Order *ledger_recent_order(const Ledger *self, guint back)
{
    return back < self->orders_made ? order_numbered(self, self->orders_made - back) : NULL;
}

bool ledger_has_untrusted(const Ledger *self)
{
    return self->has_untrusted;
}

bool ledger_overflowed(const Ledger *self)
{
    return self->overflowed;
}
