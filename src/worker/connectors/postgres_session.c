#include "worker/connectors/postgres_session.h"

#include <poll.h>
#include <pthread.h>

#include "base/clock.h"

/* For libpq's files: given no path, it would look in the home directory of the service's user. */
#define NO_FILE "/dev/null/none"
#define SYSTEM_AUTHORITIES "/etc/ssl/certs/ca-certificates.crt"

enum { ABANDON_CHECK_MS = 100 };

static void add_setting(struct buffer *out, const char *keyword, const char *value)
{
    buffer_printf(out, "%s='", keyword);
    for (; *value; value++)
        buffer_printf(out, strchr("'\\", *value) ? "\\%c" : "%c", *value);
    buffer_add_text(out, "' ");
}

/* Names every setting that libpq would otherwise take from the environment. The last one wins. */
static const char *describe_connection(const struct postgres_settings *settings,
                                       struct arena *arena)
{
    const char *const chosen[][2] = {
        {"host", settings->host},
        {"port", settings->port},
        {"dbname", settings->database},
        {"user", settings->user},
        {"password", settings->password},
        {"application_name", settings->application_name},
        {"sslmode", settings->sslmode},
        {"sslrootcert", starts_with(settings->sslmode, "verify") ? SYSTEM_AUTHORITIES : NO_FILE},
        {"sslcert", NO_FILE},
        {"sslkey", NO_FILE},
        {"sslcrl", NO_FILE},
        {"passfile", NO_FILE},
        {"gssencmode", "disable"},
        {"client_encoding", "UTF8"},
        {"connect_timeout", "0"},
        {"keepalives_idle", "30"},
        {"keepalives_interval", "10"},
        {"keepalives_count", "3"},
    };
    struct buffer *text = buffer_in(arena);
    PQconninfoOption *options = PQconninfoParse("", NULL);
    for (const PQconninfoOption *option = options; option && option->keyword; option++) {
        if (option->envvar && strcmp(option->keyword, "service") != 0)
            add_setting(text, option->keyword, option->compiled ? option->compiled : "");
    }
    PQconninfoFree(options);
    for (size_t i = 0; i < COUNT_OF(chosen); i++)
        add_setting(text, chosen[i][0], chosen[i][1]);
    return buffer_cstring(text);
}

static int lose(struct postgres_session *session, const char *what)
{
    const char *cause = PQerrorMessage(session->connection);
    return error_set(session->op->err, RPC_UNAVAILABLE, "%s PostgreSQL: %.*s", what,
                     (int)strcspn(cause, "\n"), cause);
}

static int await(struct postgres_session *session, short events, int64_t deadline_ms)
{
    PGconn *connection = session->connection;
    while (bundle_check_wanted(session->op->bundle) == 0) {
        if (poll(&(struct pollfd){PQsocket(connection), events, 0}, 1, ABANDON_CHECK_MS) > 0)
            return 0;
        if (clock_monotonic_ms() > deadline_ms)
            return error_set(session->op->err, RPC_DEADLINE_EXCEEDED,
                             "PostgreSQL at %s, port %s, gave no answer within connectTimeout",
                             PQhost(connection), PQport(connection));
    }
    return -1;
}

static int finish_connecting(struct postgres_session *session, int64_t deadline_ms)
{
    PostgresPollingStatusType status = PGRES_POLLING_WRITING;
    while (status != PGRES_POLLING_OK) {
        if (status == PGRES_POLLING_FAILED || PQstatus(session->connection) == CONNECTION_BAD)
            return lose(session, "could not connect to");
        if (await(session, status == PGRES_POLLING_READING ? POLLIN : POLLOUT, deadline_ms) < 0)
            return -1;
        status = PQconnectPoll(session->connection);
    }
    return PQsetnonblocking(session->connection, true) < 0 ? lose(session, "lost") : 0;
}

static void *send_cancel(void *cancel)
{
    char ignored[256];
    PQcancel(cancel, ignored, sizeof ignored);
    PQfreeCancel(cancel);
    return NULL;
}

/* PQcancel waits for the server, which may be the very thing that hangs. */
static void close_connection(void *connection)
{
    PGcancel *cancel =
        PQtransactionStatus(connection) == PQTRANS_ACTIVE ? PQgetCancel(connection) : NULL;
    pthread_t thread;
    if (cancel && pthread_create(&thread, NULL, send_cancel, cancel) == 0)
        pthread_detach(thread);
    else
        PQfreeCancel(cancel);
    PQfinish(connection);
}

static void ignore_notice(void *unused, const char *text)
{
    (void)unused;
    (void)text;
}

static int prepare_session(struct postgres_session *session,
                           const struct postgres_settings *settings, bool read_only)
{
    static const char formats[] =
        "SELECT set_config('DateStyle', 'ISO', false), set_config('TimeZone', 'UTC', false),"
        " set_config('IntervalStyle', 'iso_8601', false), set_config('bytea_output', 'hex', false),"
        " set_config('extra_float_digits', '3', false),"
        " set_config('client_encoding', 'UTF8', false)";
    if (read_only &&
        postgres_execute(session, "SET default_transaction_read_only = on", 0, NULL) < 0)
        return -1;
    if (settings->search_path &&
        postgres_execute(session, "SELECT set_config('search_path', $1, false)", 1,
                         &settings->search_path) < 0)
        return -1;
    for (size_t i = 0; i < settings->init_sql->count; i++) {
        if (postgres_execute(session, settings->init_sql->items[i]->text, 0, NULL) < 0)
            return error_prefix(session->op->err, "connection_init_sql");
    }
    return postgres_execute(session, formats, 0, NULL);
}

struct postgres_session *postgres_open(struct op *op, const struct postgres_settings *settings,
                                       bool read_only)
{
    return postgres_open_in(op->bundle->arena, op, settings, read_only);
}

struct postgres_session *postgres_open_in(struct arena *arena, struct op *op,
                                          const struct postgres_settings *settings, bool read_only)
{
    struct postgres_session *session = ARENA_NEW(arena, struct postgres_session, 1);
    *session =
        (struct postgres_session){PQconnectStart(describe_connection(settings, arena)), .op = op};
    arena_defer(arena, close_connection, session->connection);
    PQsetNoticeProcessor(session->connection, ignore_notice, NULL);
    if (finish_connecting(session, clock_monotonic_ms() + settings->connect_timeout_s * 1000) < 0 ||
        prepare_session(session, settings, read_only) < 0)
        return NULL;
    return session;
}

static int exchange_bytes(struct postgres_session *session, short events)
{
    if (await(session, events, INT64_MAX) < 0)
        return -1;
    return PQconsumeInput(session->connection) ? 0 : lose(session, "lost");
}

int postgres_flush(struct postgres_session *session, int sent)
{
    int unsent = -1;
    while (sent > 0 && (unsent = PQflush(session->connection)) > 0) {
        if (exchange_bytes(session, POLLIN | POLLOUT) < 0)
            return -1;
    }
    return unsent < 0 ? lose(session, "lost") : 0;
}

static int refuse(struct postgres_session *session, const PGresult *result)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *hint = PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);
    if (!state)
        return lose(session, "lost");
    /* Bad data, a broken constraint, a value too large for an index, or a trigger's objection. */
    session->refused_a_row = starts_with(state, "22") || starts_with(state, "23") ||
                             strcmp(state, "54000") == 0 || strcmp(state, "P0001") == 0;
    /* Bad data, a broken constraint, a write while read-only, and bad SQL or missing rights. */
    bool lasting = starts_with(state, "22") || starts_with(state, "23") ||
                   starts_with(state, "25") || starts_with(state, "42");
    return error_set(session->op->err, lasting ? RPC_INVALID_ARGUMENT : RPC_UNAVAILABLE,
                     "PostgreSQL says: %s%s%s", PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY),
                     hint ? ". " : "", hint ? hint : "");
}

int postgres_next(struct postgres_session *session, PGresult **result)
{
    *result = NULL;
    while (PQisBusy(session->connection)) {
        if (exchange_bytes(session, POLLIN) < 0)
            return -1;
    }
    PGresult *next = PQgetResult(session->connection);
    if (next && PQresultStatus(next) == PGRES_FATAL_ERROR) {
        refuse(session, next);
        PQclear(next);
        return -1;
    }
    *result = next;
    return next != NULL;
}

int postgres_skip_results(struct postgres_session *session)
{
    int rc;
    for (PGresult *result; (rc = postgres_next(session, &result)) > 0;)
        PQclear(result);
    return rc;
}

static bool starts_copy(const PGresult *result)
{
    ExecStatusType status = PQresultStatus(result);
    return status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH;
}

PGresult *postgres_collect(struct postgres_session *session, int sent)
{
    PGresult *last = NULL, *next = NULL;
    int rc = postgres_flush(session, sent);
    while (rc >= 0 && !starts_copy(last) && (rc = postgres_next(session, &next)) > 0) {
        PQclear(last);
        last = next;
    }
    if (rc >= 0)
        return last;
    PQclear(last);
    return NULL;
}

int postgres_execute(struct postgres_session *session, const char *sql, int count,
                     const char *const *parameters)
{
    return postgres_await(session, PQsendQueryParams(session->connection, sql, count, NULL,
                                                     parameters, NULL, NULL, 0));
}

int postgres_await(struct postgres_session *session, int sent)
{
    PGresult *result = postgres_collect(session, sent);
    int rc = result ? 0 : -1;
    PQclear(result);
    return rc;
}

static void clear_result(void *result)
{
    PQclear(result);
}

const PGresult *postgres_query(struct postgres_session *session, const char *sql, int count,
                               const char *const *parameters)
{
    PGresult *result =
        postgres_collect(session, PQsendQueryParams(session->connection, sql, count, NULL,
                                                    parameters, NULL, NULL, 0));
    arena_defer(session->op->bundle->arena, clear_result, result);
    return result;
}
