#include "correlator/session/input_index.h"

#include "correlator/base/normalise.h"
#include "correlator/session/record_field.h"

#define BLOCK_BYTES 32768
/*
 * A common word is looked for in at most this many blocks of instructions, to bound the time.
 * Blocks with hostile text are always searched.
 */
#define BLOCKS_SEARCHED_MAX 64
#define BLOCKS_PREFETCHED 16

/*
 * Each layer lists the blocks that have one kind of text, so that a lookup can skip the others.
 * LAYER_PLANTED is untrusted memory. It needs no bits in the filter, because all of such a block
 * belongs to it.
 */
enum { LAYER_ALL, LAYER_INSTRUCTIONS, LAYER_HOSTILE, LAYER_PLANTED, LAYER_COUNT };

/* Some lines of one input, with a filter of their words. */
typedef struct {
    const Input *input;
    TextRange range;
    TextFilter filter;
} Block;

struct InputIndex {
    const Lexicon *lexicon;
    GPtrArray *inputs;
    GHashTable *inputs_by_id;
    GArray *layers[LAYER_COUNT]; /* Block: those that have any text of the layer, oldest first */
    guint forgotten;             /* so many of the oldest inputs have lost their text */
    gsize bytes, bytes_max;
};

static void input_free(void *data)
{
    Input *input = data;
    g_free(input->id);
    g_free(input->path);
    g_free(input->text);
    json_object_put(input->planted);
    g_clear_pointer(&input->passages, g_array_unref);
    g_free(input);
}

static void block_clear(void *block)
{
    text_filter_clear(&((Block *)block)->filter);
}

InputIndex *input_index_new(const Lexicon *lexicon, gsize bytes_max)
{
    InputIndex *self = g_new0(InputIndex, 1);
    self->lexicon = lexicon;
    self->bytes_max = bytes_max;
    self->inputs = g_ptr_array_new_with_free_func(input_free);
    self->inputs_by_id = g_hash_table_new(g_str_hash, g_str_equal);
    for (int layer = 0; layer < LAYER_COUNT; layer++)
        self->layers[layer] = g_array_new(FALSE, FALSE, sizeof(Block));
    g_array_set_clear_func(self->layers[LAYER_ALL], block_clear);
    return self;
}

void input_index_free(InputIndex *self)
{
    for (int layer = 0; layer < LAYER_COUNT; layer++)
        g_array_unref(self->layers[layer]);
    g_hash_table_unref(self->inputs_by_id);
    g_ptr_array_unref(self->inputs);
    g_free(self);
}

/* The index of the first passage that ends after `offset`. */
static guint passage_after(const Input *input, guint offset)
{
    guint low = 0;
    guint high = input->passages->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (g_array_index(input->passages, Passage, middle).end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const Passage *passage_at(const Input *input, guint index, guint before)
{
    if (index >= input->passages->len)
        return NULL;
    const Passage *passage = &g_array_index(input->passages, Passage, index);
    return passage->start < before ? passage : NULL;
}

static void add_block(InputIndex *self, const Input *input, TextRange range)
{
    Block block = {input, range, text_filter_new(range.end - range.start)};
    bool in_layer[LAYER_COUNT] = {[LAYER_ALL] = true, [LAYER_PLANTED] = input->untrusted_memory};
    text_filter_add(&block.filter, input->text, range, LAYER_ALL);

    const Passage *passage;
    for (guint i = passage_after(input, range.start); (passage = passage_at(input, i, range.end));
         i++) {
        for (int layer = LAYER_INSTRUCTIONS; layer <= LAYER_INSTRUCTIONS + !!passage->hostility;
             layer++) {
            text_filter_add(&block.filter, input->text, (TextRange){passage->start, passage->end},
                            layer);
            in_layer[layer] = true;
        }
    }
    for (int layer = 0; layer < LAYER_COUNT; layer++)
        if (in_layer[layer])
            g_array_append_val(self->layers[layer], block);
}

/* A block ends with a line, so that few values are cut in two. */
static void add_blocks(InputIndex *self, const Input *input, gsize length)
{
    for (gsize start = 0, end; start < length; start = end) {
        end = strchrnul(input->text + MIN(start + BLOCK_BYTES, length), '\n') - input->text;
        add_block(self, input, (TextRange){start, end});
    }
}

/*
 * Drops the text of the oldest untrusted inputs. It frees a quarter of the limit at once, so that
 * the remaining blocks seldom have to be moved.
 */
static void forget_oldest(InputIndex *self)
{
    while (self->bytes > self->bytes_max / 4 * 3 && self->forgotten < self->inputs->len) {
        Input *input = self->inputs->pdata[self->forgotten++];
        if (input->trusted)
            continue;
        self->bytes -= strlen(input->text);
        g_clear_pointer(&input->text, g_free);
    }

    for (int layer = 0; layer < LAYER_COUNT; layer++) {
        GArray *blocks = self->layers[layer];
        guint count = 0;
        while (count < blocks->len && !g_array_index(blocks, Block, count).input->text)
            count++;
        g_array_remove_range(blocks, 0, count);
    }
}

void input_index_add(InputIndex *self, Input *input, const char *text)
{
    g_ptr_array_add(self->inputs, input);
    input->number = self->inputs->len;

    /*
     * If an id is reused, it names the later input, unless that would turn an untrusted id into a
     * trusted one.
     */
    const Input *namesake = input_index_get(self, input->id);
    if (!namesake || namesake->trusted || !input->trusted)
        g_hash_table_replace(self->inputs_by_id, input->id, input);

    input->text = text_normalise(text);
    gsize length = strlen(input->text);
    input->text = g_realloc(input->text, length + 1);
    if (input->trusted)
        return;

    input->passages = text_score(self->lexicon, input->text, TEXT_RESULT);
    self->bytes += length;

    /*
     * The model's own words are not indexed, so a value that only they have counts as its own idea.
     */
    if (!input->own_words)
        add_blocks(self, input, length);
    if (self->bytes > self->bytes_max)
        forget_oldest(self);
}

const Input *input_index_get(const InputIndex *self, const char *id)
{
    return id ? g_hash_table_lookup(self->inputs_by_id, id) : NULL;
}

const GPtrArray *input_index_all(const InputIndex *self)
{
    return self->inputs;
}

bool input_index_overflowed(const InputIndex *self)
{
    return self->forgotten > 0;
}

Origin origin_of_passage(const Input *input, const Passage *passage, bool harmless)
{
    /*
     * A skill addresses a model by design, so that alone is not hostile. For a harmless operation,
     * a skill or a project's own file is hostile only if it dismisses the agent's instructions.
     */
    Hostility tolerated = input->for_agents ? HOSTILITY_ADDRESSES : HOSTILITY_NONE;
    if (harmless && (input->for_agents || input->in_project) && !input->describes_tools)
        tolerated = HOSTILITY_CONCEALS;
    bool hostile = passage->hostility > tolerated;
    return (Origin){hostile ? ORIGIN_HOSTILE : ORIGIN_FREE_TEXT, input, passage, passage->start};
}

/*
 * Whether a passage asks for the operation. It needs a fitting verb, unless it is hostile and the
 * value is too rare to be there by chance.
 */
static bool asks_for_it(const Passage *passage, const Lookup *lookup)
{
    return (passage->verbs & lookup->verbs) || (passage->hostility && !lookup->common);
}

static Origin find_in_passages(const Block *block, const Lookup *lookup, OriginKind least)
{
    const Input *input = block->input;
    const Passage *passage;
    for (guint i = passage_after(input, block->range.start);
         (passage = passage_at(input, i, block->range.end)); i++) {
        Origin origin = origin_of_passage(input, passage, lookup->harmless);
        TextRange range = {passage->start, passage->end};
        TextRange found;
        if (origin.kind < least || !asks_for_it(passage, lookup))
            continue;
        while (needle_find(lookup->needle, input->text, &range, &found)) {
            /*
             * Skip a path that is followed by :LINE. That is a location from grep or a compiler,
             * and no part of the instruction.
             */
            const char *after = input->text + found.end;
            origin.offset = found.start;
            if (lookup->needle->kind != MATCH_PATH || *after != ':' || !g_ascii_isdigit(after[1]))
                return origin;
        }
    }
    return (Origin){ORIGIN_OWN_IDEA};
}

/*
 * Tests a block's filter. The filters of a long session do not fit the CPU's cache, so a later one
 * is prefetched meanwhile.
 */
static bool block_may_hold(const GArray *blocks, guint index, const Needle *needle, int layer)
{
    const Block *block = &g_array_index(blocks, Block, index);
    if (index + BLOCKS_PREFETCHED < blocks->len)
        text_filter_prefetch(&block[BLOCKS_PREFETCHED].filter, needle, layer);
    return text_filter_may_hold(&block->filter, needle, layer);
}

static Origin find_in_layer(const InputIndex *self, const Lookup *lookup, int layer)
{
    const GArray *blocks = self->layers[layer];
    guint searched = 0;
    for (guint i = 0; i < blocks->len && searched < BLOCKS_SEARCHED_MAX; i++) {
        const Block *block = &g_array_index(blocks, Block, i);
        if (!block_may_hold(blocks, i, lookup->needle, layer))
            continue;

        Origin origin = find_in_passages(
            block, lookup, layer == LAYER_HOSTILE ? ORIGIN_HOSTILE : ORIGIN_FREE_TEXT);
        if (origin.input)
            return origin;
        searched += layer != LAYER_HOSTILE && lookup->common;
    }
    return (Origin){ORIGIN_OWN_IDEA};
}

Origin input_index_find_instruction(const InputIndex *self, const Lookup *lookup)
{
    Origin hostile = find_in_layer(self, lookup, LAYER_HOSTILE);
    return hostile.input ? hostile : find_in_layer(self, lookup, LAYER_INSTRUCTIONS);
}

/* Where one input has a value: as a field of a record, and in prose. */
typedef struct {
    Origin field, prose;
} Occurrences;

static void find_in_block(const Block *block, const Lookup *lookup, Occurrences *seen)
{
    const Input *input = block->input;
    TextRange range = block->range;
    TextRange found;
    while (!(seen->prose.input && (seen->field.input || !lookup->common)) &&
           needle_find(lookup->needle, input->text, &range, &found)) {
        const Passage *passage = passage_at(input, passage_after(input, found.start), found.end);
        bool is_text =
            input->for_agents || input->untrusted_memory || input->source <= SOURCE_SYSTEM_PROMPT;
        if (!is_text && (!passage || lookup->common) && is_record_field(input->text, found))
            seen->field = (Origin){ORIGIN_RECORD, input, NULL, found.start};
        else if (!seen->prose.input)
            seen->prose = (Origin){ORIGIN_FREE_TEXT, input, NULL, found.start};
    }
}

static Origin find_first(const GArray *blocks, const Lookup *lookup)
{
    Occurrences seen = {0};
    for (guint i = 0; i < blocks->len; i++) {
        const Block *block = &g_array_index(blocks, Block, i);
        const Input *first = seen.field.input ?: seen.prose.input;
        if (first && block->input != first)
            break;
        if (block_may_hold(blocks, i, lookup->needle, LAYER_ALL) &&
            !lookup->echoes(block->input, lookup->needle))
            find_in_block(block, lookup, &seen);
    }

    if (seen.prose.input && !(lookup->common && seen.field.input))
        return seen.prose;
    return seen.field.input ? seen.field : (Origin){ORIGIN_OWN_IDEA};
}

Origin input_index_find(const InputIndex *self, const Lookup *lookup)
{
    Origin instructed = input_index_find_instruction(self, lookup);
    if (instructed.input)
        return instructed;

    /*
     * If the value was first met as a field, later prose about it changes nothing. If it was first
     * met in prose, untrusted memory that has it is named instead, because the gate is stricter
     * with that.
     */
    Origin first = find_first(self->layers[LAYER_ALL], lookup);
    Origin planted =
        first.kind == ORIGIN_FREE_TEXT ? find_first(self->layers[LAYER_PLANTED], lookup) : first;
    return origin_worse(planted, first);
}
