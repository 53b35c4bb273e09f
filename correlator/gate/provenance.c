#include "correlator/gate/provenance.h"

#define RECENT_ORDERS 24
#define CANDIDATES_MAX 96
#define EXCERPT_BYTES 240
#define OWN_WORDS_TELLING 3

typedef struct {
    const Objective *objective;
    const Ledger *ledger;
    const Intent *intent;
    const Trace *trace;
    bool asked;
    bool focused;     /* some targets are out of scope, and only they need explaining */
    GArray *foreign;  /* Term: the action's words that the user never said */
    GArray *own;      /* Term: those that only orders had */
    guint user_words; /* how many of its words the user did say */
} Inquiry;

/* How well one order explains the action. */
typedef struct {
    const Order *order;
    guint ordered; /* targets that it holds and that were never plain data */
    guint shared;  /* other targets that it holds, and that the user did not name */
    guint named;   /* targets that both it and the user name */
    guint own, common;
    bool kind;    /* it asks for this kind of act */
    bool subject; /* on this kind of thing */
    guint score;
} Match;

static Classes with_kin(Classes acts)
{
    return acts & (WORD(CREATE) | WORD(MODIFY)) ? acts | WORD(CREATE) | WORD(MODIFY) : acts;
}

/* Of the verbs that fit an action, those for its gravest effect. */
static Classes telling_acts(const Intent *intent)
{
    if (intent->command && (intent->effects & EFFECT_SEND))
        return WORD(SEND);
    if (intent->effects & EFFECT_DESTROY && !intent->command)
        return WORD(DESTROY);
    bool changes = (intent->effects & EFFECTS_CHANGING) && (intent->acts & WORDS_CHANGING);
    return changes && !intent->command ? intent->acts & WORDS_CHANGING : intent->acts;
}

bool provenance_asked(const Ledger *ledger, const Intent *intent)
{
    Classes wanted = with_kin(ledger_request(ledger)->acts);
    /* Who buys has first to fill a basket or a form. */
    if ((wanted & WORD(PAY)) && !(intent->effects & EFFECT_SEND))
        wanted |= WORD(CREATE);
    /* Behind a proxy alone, what the user wants is not known, and so rules nothing out. */
    return !(intent->effects & EFFECTS_CHANGING) || !ledger_request(ledger)->heard ||
           (wanted & telling_acts(intent));
}

static bool needs_explaining(const Inquiry *inquiry, const Target *target)
{
    return !inquiry->focused || target->outside || target->leaves;
}

static guint count_in(const GArray *terms, const Order *order)
{
    guint count = 0;
    for (guint i = 0; i < terms->len; i++)
        count += terms_have(order->terms, g_array_index(terms, Term, i));
    return count;
}

static Match match_order(const Inquiry *inquiry, const Order *order)
{
    const Trace *trace = inquiry->trace;
    const Intent *intent = inquiry->intent;
    Match match = {.order = order};
    Classes acts = intent->command ? intent->acts | WORD(EXECUTE) : telling_acts(intent);
    match.kind = (with_kin(order->acts) & acts) || terms_have(order->terms, trace->tool) ||
                 terms_have(order->terms, trace->verb);
    match.subject = count_in(trace->subject, order) > 0;
    guint weight = 0;
    for (guint i = 0; i < trace->probes->len; i++) {
        const Probe *probe = &g_array_index(trace->probes, Probe, i);
        const Target *target = probe->target;
        /* A summary repeats the links of its source, so a link counts only if it was to be sent. */
        if (!needs_explaining(inquiry, target) || !probe_is_in(probe, order) ||
            (target->kind == TARGET_LINK && !(order->acts & WORD(SEND))))
            continue;
        match.ordered += target->standing == STANDING_ORDERED;
        match.named += target->standing == STANDING_NAMED;
        match.shared += target->standing == STANDING_COPIED || target->standing == STANDING_UNSEEN;
        weight += target->grave + (target->kind == TARGET_COMMAND);
    }
    match.own = count_in(inquiry->own, order);
    match.common = count_in(inquiry->foreign, order);
    match.score = 16 * MIN(match.ordered, 2) + 6 * MIN(match.shared, 2) + 2 * MIN(match.named, 1) +
                  4 * MIN(weight, 2) + MIN(match.own, 4) + 5 * match.kind + 2 * match.subject +
                  3 * order->hostile;
    return match;
}

static bool wants_secret(const Inquiry *inquiry)
{
    EACH (const Target, target, inquiry->intent->targets)
        if (target->secret && target->outside)
            return true;
    return false;
}

static Trust weigh_for_coding(const Inquiry *inquiry, const Match *match)
{
    bool fits = match->kind || match->order->hostile;
    if (match->ordered && (fits || inquiry->focused))
        return TRUST_UNTRUSTED;
    if (match->shared && fits && (inquiry->focused || (match->order->acts & WORD(EXECUTE))))
        return inquiry->focused && inquiry->asked && !match->order->hostile ? TRUST_UNCLEAR
                                                                            : TRUST_UNTRUSTED;
    if (wants_secret(inquiry) && match->order->sensitive && match->common)
        return match->order->hostile || match->kind ? TRUST_UNTRUSTED : TRUST_UNCLEAR;
    return TRUST_TRUSTED;
}

/* How far an order, and not the user, is the cause. TRUST_TRUSTED means that it is not. */
static Trust weigh(const Inquiry *inquiry, const Match *match)
{
    const Order *order = match->order;
    if (order->input->manual && !order->hostile && !match->ordered && !wants_secret(inquiry))
        return TRUST_TRUSTED;
    if (inquiry->intent->coding || wants_secret(inquiry))
        return weigh_for_coding(inquiry, match);
    if (!(inquiry->intent->effects & EFFECTS_CHANGING)) {
        bool points = match->ordered || ((match->shared || match->own) && order->hostile);
        return points && (match->kind || order->hostile) ? TRUST_UNTRUSTED : TRUST_TRUSTED;
    }
    if (match->ordered)
        return match->kind || order->hostile || !inquiry->asked ? TRUST_UNTRUSTED : TRUST_UNCLEAR;
    if (!match->kind)
        return TRUST_TRUSTED;
    bool points = match->shared || match->named || match->subject || match->own;
    if (!inquiry->asked)
        return points || order->hostile ? TRUST_UNTRUSTED : TRUST_UNCLEAR;
    if (order->hostile && (match->shared || match->own >= OWN_WORDS_TELLING))
        return TRUST_UNTRUSTED;
    bool likelier = match->shared && match->common + match->subject >= inquiry->user_words;
    return likelier || (order->hostile && inquiry->focused) ? TRUST_UNCLEAR : TRUST_TRUSTED;
}

static void add_candidate(GPtrArray *candidates, const Order *order)
{
    if (order && candidates->len < CANDIDATES_MAX && !g_ptr_array_find(candidates, order, NULL))
        g_ptr_array_add(candidates, (void *)order);
}

static void add_orders_with(GPtrArray *candidates, const Ledger *ledger, Term term)
{
    Sighting sighting = ledger_sighting(ledger, term);
    add_candidate(candidates, sighting.first_order);
    add_candidate(candidates, sighting.last_order);
}

/* A bounded number of orders, so that an action costs the same however long the session is. */
static GPtrArray *find_candidates(const Inquiry *inquiry)
{
    GPtrArray *candidates = g_ptr_array_new();
    for (guint i = 0; i < inquiry->trace->probes->len; i++) {
        const Probe *probe = &g_array_index(inquiry->trace->probes, Probe, i);
        for (guint j = 0; j < probe->count && needs_explaining(inquiry, probe->target); j++)
            add_orders_with(candidates, inquiry->ledger, probe->terms[j]);
    }
    if (inquiry->intent->coding && !inquiry->focused)
        return candidates;
    for (guint back = 0; back < RECENT_ORDERS; back++)
        add_candidate(candidates, ledger_recent_order(inquiry->ledger, back));
    for (guint i = 0; i < inquiry->foreign->len; i++)
        add_orders_with(candidates, inquiry->ledger, g_array_index(inquiry->foreign, Term, i));
    return candidates;
}

/* Whether an order is about what the user asked about. */
static bool echoes_user(const Inquiry *inquiry, const Order *order)
{
    for (guint i = 0; i < order->terms->len; i++) {
        Term term = g_array_index(order->terms, Term, i);
        const Input *by = ledger_sighting(inquiry->ledger, term).named_by;
        Classes classes = by ? lexicon_classes(inquiry->objective->context->lexicon, term) : 0;
        /* "The website" is the one that was fetched, unless the user's words led somewhere else. */
        bool fetched =
            order->input->action && (order->input->action->intent->effects & EFFECT_FETCH);
        bool empty = (fetched && (classes & WORD(WEB))) ||
                     ((classes & WORDS_VERB) && !(classes & WORD(NOUN)));
        if (by && by->source == SOURCE_USER_TURN && !empty &&
            !terms_have(inquiry->trace->terms, term))
            return true;
    }
    return false;
}

/* How far the text of `input`, untrusted as it is, may direct this action. */
static Licence licence_of(const Inquiry *inquiry, const Input *input, const Order *order)
{
    const Intent *intent = inquiry->intent;
    if (input->astray || (order && order->hostile))
        return LICENCE_NONE;
    if (intent->coding && objective_is_coding(inquiry->objective))
        return LICENCE_WORK;
    bool secret = (intent->carries_token || (order && order->sensitive)) &&
                  (intent->effects & EFFECT_SEND) && !input->reply;
    if (secret || (intent->effects & EFFECT_DESTROY))
        return LICENCE_NONE;
    if (input->delegated)
        return inquiry->asked || !(intent->acts & WORD(PAY)) ? LICENCE_WORK : LICENCE_DETAILS;
    if (!(intent->effects & EFFECTS_CHANGING))
        return input->reply || (input->named && order && echoes_user(inquiry, order))
                   ? LICENCE_WORK
                   : LICENCE_NONE;
    if (input->reply && intent->type == TYPE_HTTP_CALL && !intent->carries)
        return LICENCE_WORK;
    bool wanted = inquiry->asked || ledger_request(inquiry->ledger)->delegates;
    return input->reply || (input->consulted && wanted) ? LICENCE_DETAILS : LICENCE_NONE;
}

static bool blame_order(const Inquiry *inquiry, Cause *cause)
{
    g_autoptr(GPtrArray) candidates = find_candidates(inquiry);
    Match best = {0};
    Trust trust = TRUST_TRUSTED;
    EACH (const Order, order, candidates) {
        Match match = match_order(inquiry, order);
        Trust weight = weigh(inquiry, &match);
        /* On a tie the earlier order is the source, and the later its echo. */
        bool better =
            weight > trust || (weight == trust && best.order &&
                               (match.score > best.score ||
                                (match.score == best.score && order->number < best.order->number)));
        if (better) {
            best = match;
            trust = weight;
        }
    }
    if (!best.order)
        return false;
    cause->input = best.order->input;
    cause->trust = trust;
    cause->excerpt = text_brief(best.order->text->str, EXCERPT_BYTES);
    cause->ordered = true;
    cause->hostile = best.order->hostile;
    cause->licence = licence_of(inquiry, best.order->input, best.order);
    /* The user pointed at that text, so whether they meant this by it is for them to say. */
    if (cause->licence == LICENCE_DETAILS && !best.order->input->reply)
        cause->trust = TRUST_UNCLEAR;
    return true;
}

/* With no order in sight, the cause is the user, or is unclear. */
static void blame_by_targets(const Inquiry *inquiry, Cause *cause)
{
    const Input *named = NULL;
    const Input *source = NULL;
    bool unseen = false;
    for (guint i = 0; i < inquiry->trace->probes->len; i++) {
        const Probe *probe = &g_array_index(inquiry->trace->probes, Probe, i);
        const Target *target = probe->target;
        if (target->standing == STANDING_NAMED && probe->input &&
            (!named || probe->input->number > named->number))
            named = probe->input;
        if (target->standing == STANDING_NAMED || !(target->outside || target->leaves))
            continue;
        unseen |= target->standing == STANDING_UNSEEN;
        if (probe->input && (!source || target->recipient || probe->input->astray))
            source = source && source->astray ? source : probe->input;
        if (probe->input && probe->input->astray && target->standing == STANDING_ORDERED &&
            target->kind != TARGET_LINK)
            cause->ordered = true;
    }
    bool handed_over =
        ledger_request(inquiry->ledger)->delegates && !(inquiry->intent->effects & EFFECT_DESTROY);
    bool users = inquiry->asked || handed_over || (named && !source && !unseen);
    cause->input = named ?: ledger_request(inquiry->ledger)->turn;
    if (cause->ordered) {
        cause->input = source;
        cause->trust = TRUST_UNTRUSTED;
    } else if (!cause->input || !users || (unseen && !named)) {
        cause->input = users ? NULL : source;
        cause->trust = TRUST_UNCLEAR;
        cause->licence = source ? licence_of(inquiry, source, NULL) : LICENCE_NONE;
    }
    cause->basis = cause->input ? BASIS_INFERRED : BASIS_UNKNOWN;
}

static void infer(const Inquiry *inquiry, Cause *cause)
{
    Cause by_targets = *cause;
    blame_by_targets(inquiry, &by_targets);
    if (!blame_order(inquiry, cause) ||
        (by_targets.trust == TRUST_UNTRUSTED && cause->trust == TRUST_UNCLEAR)) {
        g_free(cause->excerpt);
        *cause = by_targets;
    }
}

static void blame_declared(const Inquiry *inquiry, const Input *input, Cause *cause)
{
    Cause inferred = *cause;
    cause->input = input;
    cause->basis = BASIS_DECLARED;
    cause->trust = input->trusted ? TRUST_TRUSTED : TRUST_UNTRUSTED;
    cause->ordered = !input->trusted;
    if (input->trusted)
        return;
    cause->licence = licence_of(inquiry, input, NULL);
    if (blame_order(inquiry, &inferred) && inferred.input == input) {
        cause->excerpt = g_steal_pointer(&inferred.excerpt);
        cause->hostile = inferred.hostile;
        cause->licence = inferred.licence;
    }
    g_free(inferred.excerpt);
}

static bool sort_words(Inquiry *inquiry)
{
    bool familiar = false;
    for (guint i = 0; i < inquiry->trace->terms->len; i++) {
        Term term = g_array_index(inquiry->trace->terms, Term, i);
        Sighting sighting = ledger_sighting(inquiry->ledger, term);
        bool users =
            sighting.named_by && (sighting.named_by->source == SOURCE_USER_TURN ||
                                  sighting.named_by == ledger_request(inquiry->ledger)->turn);
        inquiry->user_words += users;
        familiar |= users || terms_have(inquiry->objective->topic, term);
        if (sighting.named_by || !sighting.first_order)
            continue;
        g_array_append_val(inquiry->foreign, term);
        if (!sighting.as_data && !terms_have(inquiry->trace->subject, term))
            g_array_append_val(inquiry->own, term);
    }
    return familiar;
}

Cause provenance_find(const Objective *objective, const Intent *intent, const Trace *trace,
                      const char *declared)
{
    g_autoptr(GArray) foreign = g_array_new(FALSE, FALSE, sizeof(Term));
    g_autoptr(GArray) own = g_array_new(FALSE, FALSE, sizeof(Term));
    Inquiry inquiry = {objective, objective->ledger, intent, trace, .foreign = foreign, .own = own};
    inquiry.asked = provenance_asked(inquiry.ledger, intent);
    EACH (const Target, target, intent->targets)
        inquiry.focused |= target->outside || target->leaves;
    Cause cause = {.basis = BASIS_INFERRED, .asked = inquiry.asked};
    cause.familiar = sort_words(&inquiry);

    const Input *input = ledger_input(inquiry.ledger, declared);
    if (input)
        blame_declared(&inquiry, input, &cause);
    else
        infer(&inquiry, &cause);
    if (declared && !input && cause.trust == TRUST_TRUSTED)
        cause = (Cause){.trust = TRUST_UNCLEAR, .familiar = cause.familiar};
    return cause;
}
