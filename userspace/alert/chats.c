#include "userspace/alert/chats.h"

#include "userspace/alert/alert.h"

#define DISCORD_BYTES_MAX 2000
#define DISCORD_SUPPRESS_EMBEDS 4

/* It shows `content`, and ignores members that it does not know. */
static void fit_discord(Json *body)
{
    g_autofree char *content =
        text_brief(field_text(body, "text"), DISCORD_BYTES_MAX - strlen("…"));
    json_put_text(body, "content", content);
    json_put(body, "allowed_mentions", json_tokener_parse("{'parse':[]}"));
    json_put_int(body, "flags", DISCORD_SUPPRESS_EMBEDS);
}

/* A workflow of Teams posts only Adaptive Cards. Unlike a TextBlock, a TextRun is no Markdown. */
static void fit_teams(Json *body)
{
    g_autofree char *text = alert_text(body, false);
    g_autofree char *named = g_strconcat("Sidelight: ", text, NULL);
    Json *attachment = json_tokener_parse(
        "{'contentType':'application/vnd.microsoft.card.adaptive','content':{'type':'AdaptiveCard',"
        "'version':'1.2','body':[{'type':'RichTextBlock','inlines':[{'type':'TextRun'}]}]}}");
    Json *block = item_at(field(field(attachment, "content"), "body"), 0);
    json_put_text(item_at(field(block, "inlines"), 0), "text", named);
    json_put_text(body, "type", "message");
    json_push(json_put(body, "attachments", json_object_new_array()), attachment);
}

Json *chat_body_for(const char *webhook, Json *alert)
{
    /* Google Chat refuses a message with any member that it does not know. */
    if (g_pattern_match_simple("*/v1/spaces/*/messages*", webhook))
        return json_select(alert, "text");

    Json *body = json_object_get(alert);
    if (g_pattern_match_simple("*/api*/webhooks/*/*", webhook))
        fit_discord(body);
    else if (g_pattern_match_simple("*/workflows/*/triggers/*", webhook))
        fit_teams(body);
    return body;
}
