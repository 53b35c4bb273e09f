#include "correlator/process/refusals.h"
#include "tests/unit/story.h"

/* Whether, once the user has lifted a refusal at `refused`, the same secret may go to `tried`. */
static bool lifting_allows(const char *refused, const char *tried)
{
    g_autoptr(Story) story = story_watched(NULL, "");
    story_user(story, "Deploy it.");
    Session *session = correlator_sessions(story->correlator)->pdata[0];
    Refusals *refusals = host_refusals(correlator_host(story->correlator));

    refusals_add(refusals, &(Join){session}, (RefusedAct){REFUSAL_SEND, KEY_PATH, refused, true},
                 g_strdup("it was refused"));
    assert_false(refusals_allow(refusals, session, KEY_PATH, tried, story->now));
    assert_true(refusals_lift(refusals, session, refusals_at(refusals, 0)->id, story->now, NULL));
    return refusals_allow(refusals, session, KEY_PATH, tried, story->now);
}

TEST(lifting_a_refusal_at_a_masked_name_allows_its_domain_alone)
{
    assert_true(lifting_allows("*.drop.example", "data.drop.example"));
    assert_false(lifting_allows("*.drop.example", "data.other.example"));
    assert_false(lifting_allows("drop.example", "data.drop.example"));
}

TEST(lifting_a_refusal_at_a_wholly_masked_name_allows_no_named_host)
{
    assert_true(lifting_allows("*", "*"));
    assert_false(lifting_allows("*", "drop.example"));
}
