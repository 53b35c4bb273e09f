#include "correlator/gate/approval.h"

#define REQUESTS_MAX 1024
#define MINUTE (60 * SECOND)
#define ID_LENGTH 5
#define TURN_BYTES_MAX 64
#define GO_ON_BYTES_MAX 400

/* A model that repeats a call may give its members in another order. */
static void digest_value(GChecksum *sum, Json *value)
{
    if (!json_object_is_type(value, json_type_object)) {
        g_checksum_update(sum, (const guchar *)object_text(value), -1);
        return;
    }

    GList *names = NULL;
    json_object_object_foreach (value, name, member)
        names = member ? g_list_prepend(names, name) : names;
    g_autoptr(GList) sorted = g_list_sort(names, (GCompareFunc)strcmp);
    for (const GList *each = sorted; each; each = each->next) {
        g_checksum_update(sum, each->data, (gssize)strlen(each->data) + 1);
        digest_value(sum, field(value, each->data));
        g_checksum_update(sum, (const guchar *)"", 1);
    }
}

char *approval_digest(const LogEvent *event, const ParsedCall *call)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    const char *cwd = event->cwd ?: "";
    g_checksum_update(sum, (const guchar *)call->tool, (gssize)strlen(call->tool) + 1);
    g_checksum_update(sum, (const guchar *)cwd, (gssize)strlen(cwd) + 1);

    /* It will also describe a command in other words, or give it another time-out. */
    Json *arguments = event->call.arguments;
    g_autoptr(Json) essential = NULL;
    if (call->command && json_object_is_type(arguments, json_type_object)) {
        essential = json_object_new_object();
        json_object_object_foreach (arguments, name, member)
            if (!is_one_of(
                    name,
                    "description justification timeout timeout_ms yield_time_ms max_output_tokens"))
                json_put(essential, name, json_object_get(member));
    }
    digest_value(sum, essential ?: arguments);
    return g_strdup(g_checksum_get_string(sum));
}

Action *approvals_find(const Approvals *self, const Action *action)
{
    Micros valid = (Micros)(self->context->policy->approval.valid_seconds * SECOND);
    EACH (Action, earlier, self->requests)
        if (earlier->approval == APPROVAL_GRANTED && streq(earlier->digest, action->digest) &&
            action->opened - earlier->approved <= valid)
            return earlier;
    return NULL;
}

bool approvals_are_flooding(const Approvals *self, const Action *action)
{
    guint recent = 0;
    for (guint i = self->requests->len; i-- > 0;) {
        const Action *earlier = self->requests->pdata[i];
        if (earlier->opened <= action->opened - MINUTE)
            break;
        recent += earlier->call->type == action->call->type &&
                  earlier->decision.kind == DECISION_APPROVAL;
    }
    return recent >= self->context->policy->approval.per_minute;
}

static Action *find_request(const Approvals *self, const char *id)
{
    EACH (Action, action, self->requests)
        if (streq(action->request, id))
            return action;
    return NULL;
}

/* Letters and digits take turns, so that no id is a word; those that look alike are left out. */
char *approval_make_id(const char *seed)
{
    static const char *const alphabets[] = {"abcdefghjkmnpqrstuvwxyz", "23456789"};
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 bytes[32];
    gsize size = sizeof bytes;
    g_checksum_update(sum, (const guchar *)seed, -1);
    g_checksum_get_digest(sum, bytes, &size);

    char *id = g_malloc0(ID_LENGTH + 1);
    for (int i = 0; i < ID_LENGTH; i++) {
        const char *alphabet = alphabets[i == 1];
        id[i] = alphabet[bytes[i] % strlen(alphabet)];
    }
    return id;
}

void approvals_request(Approvals *self, Action *action, const char *session_id)
{
    if (self->requests->len >= REQUESTS_MAX)
        g_ptr_array_remove_index(self->requests, 0);

    /* A watched run's random name keeps an agent from choosing its ids. */
    const char *run = self->context->watched ? self->context->run : "";
    run = action->earlier_run ?: run;
    for (guint attempt = 0; !action->request || find_request(self, action->request); attempt++) {
        g_autofree char *seed =
            g_strdup_printf("%s %s %u %s %u", run, session_id, action->number, action->id, attempt);
        g_free(action->request);
        action->request = approval_make_id(seed);
    }
    action->approval = APPROVAL_PENDING;
    g_ptr_array_add(self->requests, action);
}

bool approvals_answer(Action *action, const ApprovalAnswer *answer, Micros time)
{
    if (!action || action->approval != APPROVAL_PENDING ||
        action->decision.kind != DECISION_APPROVAL)
        return false;

    /* With nobody to ask, the call is turned away, but the request stands for a second try. */
    action->withheld |= !answer->granted;
    if (!answer->by)
        return true;
    if (!answer->granted) {
        action->approval = answer->in_harness ? APPROVAL_DECLINED : APPROVAL_REFUSED;
        return true;
    }

    action->approval = answer->held ? APPROVAL_SPENT : APPROVAL_GRANTED;
    action->approver = g_strdup(answer->by);
    action->approved = time;
    return true;
}

/* People copy words with their quotes, and keyboards add capitals and wide letters. */
static char *plain_words(const char *text, gsize most)
{
    g_autofree char *plain = g_utf8_normalize(text, -1, G_NORMALIZE_NFKC);
    g_autofree char *lower = g_ascii_strdown(plain ?: "", -1);
    g_autoptr(GString) bare = g_string_new(g_strdelimit(lower, "`\"'.!", ' '));
    g_string_replace(bare, "。", " ", 0);
    return text_brief(bare->str, most);
}

char *approval_id_in_turn(const char *text, bool *always)
{
    if (strnlen(text, TURN_BYTES_MAX) == TURN_BYTES_MAX)
        return NULL;
    g_autofree char *words = plain_words(text, TURN_BYTES_MAX);
    *always = g_str_has_prefix(words, "always ");
    const char *rest = words + (*always ? strlen("always ") : 0);
    return g_str_has_prefix(rest, "allow ") ? g_strdup(rest + strlen("allow ")) : NULL;
}

bool approval_says_go_on(const Policy *policy, const char *text)
{
    if (strnlen(text, GO_ON_BYTES_MAX) == GO_ON_BYTES_MAX)
        return false;

    /* Each clause is looked at alone, as in "That was not a leak. Go on." */
    g_auto(GStrv) clauses = g_strsplit_set(text, ".,;!\n", -1);
    for (char **clause = clauses; *clause; clause++) {
        g_autofree char *words = plain_words(*clause, GO_ON_BYTES_MAX);
        g_autofree char *spaced = g_strconcat(" ", words, " ", NULL);
        EACH (const char, phrase, policy->approval.go_on) {
            g_autofree char *whole = g_strconcat(" ", phrase, " ", NULL);
            const char *found = strstr(spaced, g_str_is_ascii(phrase) ? whole : phrase);
            g_autofree char *before = found ? g_strndup(spaced, found + 1 - spaced) : NULL;
            if (found && !strchr(found, '?') &&
                !g_regex_match_simple(" (not|t|never|before|nicht|no|ne|não) |不", before, 0, 0))
                return true;
        }
    }
    return false;
}

Lift approvals_read_turn(const Approvals *self, const char *text)
{
    bool always = false;
    g_autofree char *id = approval_id_in_turn(text, &always);
    Action *action = id ? find_request(self, id) : NULL;

    /* What an operator has refused, or a person has answered already, is no longer the user's. */
    if (!action || !action->decision.liftable || action->approval == APPROVAL_REFUSED)
        return (Lift){0};
    bool repeats = action->approval == APPROVAL_SPENT && !always;
    return repeats ? (Lift){0} : (Lift){action, always && action->decision.grantable};
}

void approvals_lift(const Approvals *self, Lift lift, Micros time)
{
    Action *action = lift.action;
    g_free(action->approver);
    action->approver = g_strdup_printf("%s (in a message)", self->context->user ?: "the user");
    if (action->approval != APPROVAL_SPENT)
        action->approval = APPROVAL_GRANTED;
    action->approved = time;
}
