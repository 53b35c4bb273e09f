#include "correlator/session/baseline.h"

#include <math.h>

#define FEATURES_MAX 16384

struct Baseline {
    GHashTable *tallies;
};

Baseline *baseline_new(void)
{
    Baseline *self = g_new(Baseline, 1);
    self->tallies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return self;
}

void baseline_free(Baseline *self)
{
    g_hash_table_unref(self->tallies);
    g_free(self);
}

static void add_tally(Baseline *self, const char *feature, Tally more)
{
    Tally *tally = g_hash_table_lookup(self->tallies, feature);
    if (!tally && g_hash_table_size(self->tallies) >= FEATURES_MAX)
        return;
    if (!tally)
        g_hash_table_insert(self->tallies, g_strdup(feature), tally = g_new0(Tally, 1));
    tally->count += more.count;
    tally->sum += more.sum;
    tally->squares += more.squares;
}

void baseline_note(Baseline *self, const char *feature, double measure)
{
    add_tally(self, feature, (Tally){1, measure, measure * measure});
}

Tally baseline_tally(const Baseline *self, const char *feature)
{
    const Tally *tally = g_hash_table_lookup(self->tallies, feature);
    return tally ? *tally : (Tally){0};
}

bool baseline_is_usable(const Policy *policy, const Baseline *baseline)
{
    return baseline && baseline_tally(baseline, "rate").count >= policy->anomaly.least_actions;
}

void baseline_add(Baseline *self, Json *tallies)
{
    if (!json_object_is_type(tallies, json_type_object))
        return;
    json_object_object_foreach (tallies, feature, numbers)
        add_tally(self, feature,
                  (Tally){json_object_get_double(item_at(numbers, 0)),
                          json_object_get_double(item_at(numbers, 1)),
                          json_object_get_double(item_at(numbers, 2))});
}

Json *baseline_describe(const Baseline *self)
{
    Json *tallies = json_object_new_object();
    g_autoptr(GList) features = g_hash_table_get_keys(self->tallies);
    features = g_list_sort(features, (GCompareFunc)strcmp);
    for (const GList *feature = features; feature; feature = feature->next) {
        Tally tally = baseline_tally(self, feature->data);
        Json *numbers = json_put(tallies, feature->data, json_object_new_array_ext(3));
        json_push(numbers, json_object_new_int64((gint64)tally.count));
        if (tally.squares > 0) {
            json_push(numbers, json_object_new_double(tally.sum));
            json_push(numbers, json_object_new_double(tally.squares));
        }
    }
    return tallies;
}

double tally_mean(Tally tally)
{
    return tally.count > 0 ? tally.sum / tally.count : 0;
}

double tally_deviation(Tally tally)
{
    double mean = tally_mean(tally);
    return tally.count > 0 ? sqrt(MAX(tally.squares / tally.count - mean * mean, 0)) : 0;
}
