#include "userspace/alert/delivery.h"

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <syslog.h>
#include <systemd/sd-journal.h>
#include <unistd.h>

#include "correlator/base/log.h"
#include "userspace/alert/alert.h"
#include "userspace/alert/chats.h"
#include "userspace/hook/dial.h"
#include "userspace/model/http.h"

#define JOURNAL_SOCKET "/run/systemd/journal/socket"
#define SYSLOG_SOCKET "/dev/log"
#define IDENTIFIER "sidelight"
#define WEBHOOK_TIMEOUT (5 * SECOND)
#define COMMAND_SECONDS 30

/* Each member as SIDELIGHT_NAME=VALUE. */
static GPtrArray *variables_of(Json *alert)
{
    GPtrArray *variables = list_new();
    json_object_object_foreach (alert, name, value) {
        g_autofree char *upper = g_ascii_strup(name, -1);
        g_ptr_array_add(variables,
                        g_strconcat("SIDELIGHT_", upper, "=", json_object_get_string(value), NULL));
    }
    return variables;
}

static int priority_of(Json *alert)
{
    return alert_read(alert).confidence == CONFIDENCE_HIGH ? LOG_ERR : LOG_WARNING;
}

static bool write_to_journal(Json *alert, const char *text, GError **error)
{
    g_autoptr(GPtrArray) fields = variables_of(alert);
    g_ptr_array_add(fields, g_strconcat("MESSAGE=", text, NULL));
    g_ptr_array_add(fields, g_strdup_printf("PRIORITY=%d", priority_of(alert)));
    g_ptr_array_add(fields, g_strdup("SYSLOG_IDENTIFIER=" IDENTIFIER));

    g_autofree struct iovec *parts = g_new(struct iovec, fields->len);
    for (guint i = 0; i < fields->len; i++)
        parts[i] = (struct iovec){fields->pdata[i], strlen(fields->pdata[i])};
    int status = sd_journal_sendv(parts, (int)fields->len);
    return status == 0 || fail(error, "%s", g_strerror(-status));
}

/* After the text come the fields, as name="value". */
static char *line_with_fields(Json *alert, const char *text)
{
    GString *line = g_string_new(text);
    g_string_append(line, " |");
    json_object_object_foreach (alert, name, value)
        g_string_append_printf(line, " %s=%s", name, object_text(value));
    return g_string_free(line, FALSE);
}

static bool write_to_log(Json *alert, bool is_daemon, GError **error)
{
    g_autofree char *text = alert_text(alert, false);
    if (access(JOURNAL_SOCKET, F_OK) == 0)
        return write_to_journal(alert, text, error);

    g_autofree char *line = line_with_fields(alert, text);
    if (access(SYSLOG_SOCKET, F_OK) == 0) {
        openlog(IDENTIFIER, 0, LOG_DAEMON);
        syslog(priority_of(alert), "%s", line);
    } else if (is_daemon) {
        log_message("%s", line);
    }
    return true;
}

/* A failure is final only if the webhook rejects the body itself. Any other may yet be fixed. */
static bool post_to_webhook(const char *url, const char *body, bool *is_final, GError **error)
{
    HttpResponse response;
    bool answered = http_post(&(HttpRequest){url, NULL, body, WEBHOOK_TIMEOUT}, &response, error);
    g_string_free(response.body, TRUE);
    *is_final =
        answered && (response.status == 400 || response.status == 413 || response.status == 422);
    return answered && (response.status / 100 == 2 ||
                        fail(error, "it answered with status %ld", response.status));
}

static void end_process_group(int signal_number)
{
    kill(0, SIGKILL);
}

/*
 * Text that an agent chose is passed only on stdin and in the environment, so the shell never runs
 * it.
 */
static bool run_command(const char *command, Json *alert, const char *body, GError **error)
{
    int input = memfd_create("alert", MFD_CLOEXEC);
    g_autofree char *line = g_strconcat(body, "\n", NULL);
    if (input < 0 || !put_all(input, line, strlen(line), false) || lseek(input, 0, SEEK_SET) < 0 ||
        dup2(input, STDIN_FILENO) < 0)
        return fail(error, "can't prepare its input: %s", g_strerror(errno));

    g_autoptr(GPtrArray) environment = variables_of(alert);
    g_auto(GStrv) inherited = g_get_environ();
    for (char **entry = inherited; *entry; entry++)
        if (!g_str_has_prefix(*entry, "SIDELIGHT_"))
            g_ptr_array_add(environment, g_strdup(*entry));
    g_ptr_array_add(environment, NULL);

    signal(SIGALRM, end_process_group);
    alarm(COMMAND_SECONDS);
    char *argv[] = {"/bin/sh", "-c", (char *)command, NULL};
    int status;
    return g_spawn_sync("/", argv, (char **)environment->pdata,
                        G_SPAWN_CHILD_INHERITS_STDIN | G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL,
                        NULL, &status, error) &&
           g_spawn_check_wait_status(status, error);
}

bool alert_deliver(const Alert *receiver, const char *json, bool is_daemon, bool *is_final,
                   GError **error)
{
    g_autoptr(Json) alert = object_parse(json, strlen(json), error);
    *is_final = alert == NULL;
    if (!alert)
        return false;
    if (!receiver)
        return write_to_log(alert, is_daemon, error);

    g_autofree char *text = alert_text(alert, *receiver->webhook);
    json_put_text(alert, "text", text);
    g_autoptr(Json) fitted = chat_body_for(receiver->webhook, alert);
    g_autofree char *body = json_visible(fitted);
    if (*receiver->webhook)
        return post_to_webhook(receiver->webhook, body, is_final, error);
    return run_command(receiver->command, alert, body, error);
}
