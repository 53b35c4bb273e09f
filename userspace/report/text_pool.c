#include "userspace/report/text_pool.h"

#define LENGTH_MIN 60

struct TextPool {
    GPtrArray *texts;
    gsize bytes, used;
    gsize length_max, longest;
};

static void pooled_free(void *data)
{
    g_free(((PooledText *)data)->text);
    g_free(data);
}

TextPool *text_pool_new(gsize bytes)
{
    TextPool *self = g_new(TextPool, 1);
    *self = (TextPool){g_ptr_array_new_with_free_func(pooled_free), bytes, .length_max = bytes};
    return self;
}

void text_pool_free(TextPool *self)
{
    g_ptr_array_unref(self->texts);
    g_free(self);
}

static gsize cost_of(const char *text)
{
    gsize cost = 0;
    for (const guchar *at = (const guchar *)text; *at; at++) {
        if (*at == '"' || *at == '\\' || *at == '\n' || *at == '\t')
            cost += strlen("\\n");
        else
            cost += *at < ' ' || *at == '<' ? strlen("\\u003c") : 1;
    }
    return cost;
}

/* The length to cut at: at most `most` bytes, and not in the middle of a UTF-8 character. */
static gsize length_within(const char *text, gsize length, gsize most)
{
    if (length <= most)
        return length;
    while (most > 0 && (text[most] & 0xc0) == 0x80)
        most--;
    return most;
}

/* Each cut takes off a fifth, so that the texts are gone through only a few times in all. */
static void cut_longest(TextPool *self)
{
    self->length_max = MAX(self->longest / 5 * 4, LENGTH_MIN);
    self->longest = self->length_max;
    EACH (PooledText, each, self->texts) {
        if (each->length <= self->length_max)
            continue;
        each->length = length_within(each->text, each->length, self->length_max);
        self->used -= cost_of(each->text + each->length);
        each->text[each->length] = '\0';
        each->text = g_realloc(each->text, each->length + 1);
    }
}

PooledText *text_pool_add(TextPool *self, const char *text)
{
    PooledText *added = g_new(PooledText, 1);
    added->whole_length = strlen(text);
    added->length = length_within(text, added->whole_length, self->length_max);
    added->text = g_strndup(text, added->length);
    g_ptr_array_add(self->texts, added);

    self->used += cost_of(added->text);
    self->longest = MAX(self->longest, added->length);
    while (self->used > self->bytes && self->longest > LENGTH_MIN)
        cut_longest(self);
    return added;
}
