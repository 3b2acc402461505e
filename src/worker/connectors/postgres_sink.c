/* Adds rows to a table exactly once, with COPY. */

#include <poll.h>
#include <strings.h>

#include "base/clock.h"
#include "pipeline/transforms/postgres_write.h"
#include "worker/connectors/postgres_cell.h"
#include "worker/connectors/postgres_ledger.h"
#include "worker/connectors/throttle.h"

enum { COPY_CHUNK_BYTES = 256 * KIB, STREAM_PATIENCE_MS = 1000 };

/* What a thread keeps between a stream's items, for as long as they succeed. */
struct table_writer {
    struct arena *arena;
    struct postgres_session *session;
    struct staged *staged;
    const char *ledger, *copy_sql;
    struct column {
        size_t slot;
        struct column_type type;
    } * columns;
    size_t column_count;
    const char *misfit; /* why no inherited row can be written, or NULL */
    struct buffer *lines;
    int64_t rows;               /* of the COPY under way, or in `lines` while they are sifted */
    int64_t lane, first_number; /* of the rows being sifted */
};

static int stage_rows(struct op *op, size_t input, const struct batch *batch)
{
    (void)input;
    if (batch->width == 0)
        return error_set(op->err, RPC_INVALID_ARGUMENT, "the rows have no field to write");
    for (size_t row = 0; row < batch->count; row++) {
        if (staging_add_row(op, staging_any_lane(op), batch, row) < 0)
            return -1;
    }
    return 0;
}

static int run(struct table_writer *writer, const char *sql)
{
    return postgres_await(writer->session, PQsendQuery(writer->session->connection, sql));
}

enum { NAME, QUOTED_NAME, TYPE_NAME, IS_ARRAY };

/* A name that differs only in case will do, as it would in SQL. -1 if there is none. */
static int find_column(const PGresult *columns, const char *field)
{
    int found = -1;
    for (int row = 0; row < PQntuples(columns); row++) {
        const char *name = PQgetvalue(columns, row, NAME);
        if (strcmp(name, field) == 0)
            return row;
        if (found < 0 && strcasecmp(name, field) == 0)
            found = row;
    }
    return found;
}

static enum column_kind kind_of(const char *type)
{
    if (strcmp(type, "int2") == 0 || strcmp(type, "int4") == 0 || strcmp(type, "int8") == 0)
        return COLUMN_INTEGER;
    if (starts_with(type, "timestamp"))
        return COLUMN_TIMESTAMP;
    if (strcmp(type, "json") == 0 || strcmp(type, "jsonb") == 0)
        return COLUMN_JSON;
    return strcmp(type, "bytea") == 0 ? COLUMN_BYTES : COLUMN_OTHER;
}

/* Whether the rows are inherited, from before an update that has only dropped fields. */
static bool update_only_dropped_fields(const struct staged *staged)
{
    const struct schema *schema = staged->op->step->inputs[0]->schema;
    size_t shared = 0;
    for (size_t slot = 0; slot < staged->header.width; slot++)
        shared += schema_find(schema, str_of(staged->header.names[slot])) >= 0;
    return shared > 0 && shared == schema->count;
}

static int refuse_field(struct op *op, const char *table, const char *field)
{
    return error_set(op->err, RPC_INVALID_ARGUMENT,
                     "the table %s has no column for the field \"%s\"; add one, or drop "
                     "the field with MapToFields",
                     table, field);
}

static int match_columns(struct table_writer *writer, const char *table)
{
    static const char describe[] =
        "SELECT attname, quote_ident(attname), coalesce(element.typname, base.typname),"
        " element.oid IS NOT NULL FROM pg_attribute JOIN pg_type own ON own.oid = atttypid"
        " JOIN pg_type base ON base.oid = coalesce(nullif(own.typbasetype, 0), own.oid)"
        " LEFT JOIN pg_type element ON element.typarray = base.oid"
        " WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum";
    struct op *op = writer->session->op;
    const struct schema *schema = op->step->inputs[0]->schema;
    const struct staged_header *header = &writer->staged->header;
    const PGresult *columns = postgres_query(writer->session, describe, 1, &table);
    if (!columns)
        return -1;
    struct buffer *names = buffer_in(op->bundle->arena);
    for (size_t slot = 0; slot < header->width; slot++) {
        const char *field = header->names[slot];
        int row = find_column(columns, field);
        if (row < 0 && schema_find(schema, str_of(field)) >= 0)
            return refuse_field(op, table, field);
        if (row < 0 && !update_only_dropped_fields(writer->staged))
            writer->misfit = arena_printf(
                writer->arena, "the table %s has no column for the field \"%s\"", table, field);
        if (row < 0)
            continue;
        *ARENA_APPEND(writer->arena, writer->columns, writer->column_count) =
            (struct column){slot,
                            {kind_of(PQgetvalue(columns, row, TYPE_NAME)),
                             *PQgetvalue(columns, row, IS_ARRAY) == 't'}};
        buffer_printf(names, "%s%s", names->length ? ", " : "",
                      PQgetvalue(columns, row, QUOTED_NAME));
    }
    writer->copy_sql =
        arena_printf(writer->arena, "COPY %s (%s) FROM STDIN", table, buffer_cstring(names));
    return 0;
}

static bool is_turned_away(const struct error *err)
{
    return strstr(err->message, "too many c") || strstr(err->message, "remaining connection slots");
}

/* Waits for a free connection. In a stream, our own idle threads may hold them all, so not for
 * long. */
static struct postgres_session *connect_patiently(struct table_writer *writer, struct op *op)
{
    const struct postgres_write_config *config = op->step->config;
    int64_t deadline_ms =
        clock_monotonic_ms() +
        (op->bundle->item->epoch.streaming ? STREAM_PATIENCE_MS : THROTTLE_PATIENCE_MS);
    struct pacer pacer = {0};
    while (throttle_wait(op, &pacer) == 0) {
        arena_reset(writer->arena);
        struct postgres_session *session =
            postgres_open_in(writer->arena, op, &config->settings, false);
        if (session || !is_turned_away(op->err) || clock_monotonic_ms() > deadline_ms)
            return session;
        throttle_back_off(op, &pacer, true, 0);
    }
    return NULL;
}

static int open_table(struct table_writer *writer, struct op *op)
{
    /* Rows that were reported as delivered must last; and a stale attempt must not block for ever.
     */
    static const char settings[] =
        "SELECT set_config('default_transaction_isolation', 'read committed', false),"
        " set_config('synchronous_commit', regexp_replace(current_setting('synchronous_commit'),"
        " '^off$', 'on'), false), set_config('lock_timeout', '60s', false),"
        " set_config('idle_in_transaction_session_timeout', '30s', false)";
    const struct postgres_write_config *config = op->step->config;
    writer->session = connect_patiently(writer, op);
    writer->lines = buffer_in(writer->arena);
    if (!writer->session || run(writer, settings) < 0 || match_columns(writer, config->table) < 0)
        return -1;
    writer->ledger = ledger_find(writer->session, config->table, writer->arena);
    return writer->ledger ? 0 : -1;
}

static void add_line(struct table_writer *writer, const struct value *fields)
{
    for (size_t i = 0; i < writer->column_count; i++) {
        postgres_cell_add(writer->lines, fields[writer->columns[i].slot], writer->columns[i].type);
        buffer_add_byte(writer->lines, i + 1 < writer->column_count ? '\t' : '\n');
    }
    writer->rows++;
}

static int send_lines(struct table_writer *writer, struct str lines)
{
    return postgres_flush(
        writer->session, PQputCopyData(writer->session->connection, lines.data, (int)lines.length));
}

static int end_copy(struct table_writer *writer, struct str last_lines)
{
    struct postgres_session *session = writer->session;
    return send_lines(writer, last_lines) < 0
               ? -1
               : postgres_await(session, PQputCopyEnd(session->connection, NULL));
}

static int finish_copying(struct table_writer *writer)
{
    int rc = writer->rows ? end_copy(writer, buffer_str(writer->lines)) : 0;
    writer->rows = 0;
    writer->lines->length = 0;
    return rc;
}

static int copy_row(void *context, const struct value *fields)
{
    struct table_writer *writer = context;
    const struct postgres_write_config *config = writer->session->op->step->config;
    if (writer->rows == 0 && run(writer, writer->copy_sql) < 0)
        return -1;
    add_line(writer, fields);
    if (writer->rows == config->batch_rows)
        return finish_copying(writer);
    if (writer->lines->length < COPY_CHUNK_BYTES)
        return 0;
    struct str lines = buffer_str(writer->lines);
    writer->lines->length = 0;
    return send_lines(writer, lines);
}

/* Returns 1 if the table has refused some row, whose error is set, and then has taken none. */
static int try_lines(struct table_writer *writer, struct str lines)
{
    struct postgres_session *session = writer->session;
    session->refused_a_row = false;
    if (run(writer, "SAVEPOINT sift") == 0 && run(writer, writer->copy_sql) == 0 &&
        end_copy(writer, lines) == 0)
        return run(writer, "RELEASE sift");
    if (!session->refused_a_row)
        return -1;
    struct error cause = *session->op->err;
    if (postgres_skip_results(session) < 0 || run(writer, "ROLLBACK TO sift; RELEASE sift") < 0)
        return -1;
    *session->op->err = cause;
    return 1;
}

static struct str first_lines(struct str lines, int64_t count)
{
    const char *end = lines.data;
    for (; count > 0; count--)
        end = (const char *)rawmemchr(end, '\n') + 1;
    return str_slice(lines, 0, (size_t)(end - lines.data));
}

/* Tries fewer rows at a time after a refusal and more after a success, so that neither is slow. */
static int finish_sifting(struct table_writer *writer)
{
    struct str left = buffer_str(writer->lines);
    for (int64_t done = 0, count = writer->rows; done < writer->rows;) {
        count = MIN(count, writer->rows - done);
        struct str lines = first_lines(left, count);
        int refused = try_lines(writer, lines);
        if (refused < 0)
            return -1;
        if (refused && count > 1) {
            count /= 2;
            continue;
        }
        if (refused)
            staged_refuse(writer->staged, writer->lane, writer->first_number + done,
                          writer->session->op->err->message);
        left = str_slice(left, lines.length, left.length);
        done += count;
        count *= refused ? 1 : 2;
    }
    writer->rows = 0;
    writer->lines->length = 0;
    return 0;
}

static int sift_row(void *context, const struct value *fields)
{
    struct table_writer *writer = context;
    struct staged *staged = writer->staged;
    const struct postgres_write_config *config = staged->op->step->config;
    if (writer->misfit) {
        staged_refuse(staged, staged->lane, staged->number, writer->misfit);
        return 0;
    }
    bool full = writer->rows == config->batch_rows || writer->lines->length >= COPY_CHUNK_BYTES;
    if ((full || writer->lane != staged->lane) && finish_sifting(writer) < 0)
        return -1;
    if (writer->rows == 0) {
        writer->lane = staged->lane;
        writer->first_number = staged->number;
    }
    add_line(writer, fields);
    return 0;
}

/* Sifting finds the rows that the table refuses, which a deferred constraint must do at once too.
 */
static int copy_lanes(struct table_writer *writer, bool sifts)
{
    struct postgres_session *session = writer->session;
    struct staged *staged = writer->staged;
    session->refused_a_row = false;
    if (run(writer, sifts ? "BEGIN; SET CONSTRAINTS ALL IMMEDIATE" : "BEGIN") < 0 ||
        ledger_claim(session, writer->ledger, staged) < 0 ||
        staged_deliver(staged, staged->header.width, sifts ? sift_row : copy_row, writer) < 0 ||
        (sifts ? finish_sifting : finish_copying)(writer) < 0 ||
        ledger_share_refusals(session, writer->ledger, staged) < 0)
        return -1;
    return run(writer, "COMMIT");
}

static int write_lanes(struct table_writer *writer)
{
    if (!writer->misfit) {
        if (copy_lanes(writer, false) == 0)
            return 0;
        if (!writer->session->refused_a_row || !staged_takes_refusals(writer->staged) ||
            postgres_skip_results(writer->session) < 0 || run(writer, "ROLLBACK") < 0)
            return -1;
    }
    writer->rows = 0;
    writer->lines->length = 0;
    for (size_t lane = 0; lane < DELIVERY_LANES; lane++) {
        if (writer->staged->filled[lane])
            writer->staged->refusals[lane]->length = 0;
    }
    return copy_lanes(writer, true);
}

static void disconnect(struct table_writer *writer)
{
    arena_reset(writer->arena);
    *writer = (struct table_writer){.arena = writer->arena};
}

/* An idle connection has nothing to read, unless the server has closed it. */
static bool is_open(const struct postgres_session *session)
{
    return poll(&(struct pollfd){PQsocket(session->connection), POLLIN, 0}, 1, 0) == 0;
}

static int deliver_rows(struct op *op)
{
    struct staged staged;
    if (staged_open(op, &staged) < 0)
        return -1;
    if (staged.run_count == 0)
        return 0;
    void **kept = bundle_kept(op->bundle, op->step);
    struct table_writer *writer = *kept;
    if (!writer) {
        *kept = writer = ARENA_NEW(op->bundle->engine_arena, struct table_writer, 1);
        writer->arena = arena_nested(op->bundle->engine_arena);
    }
    /* Inherited rows may have other fields than the job's own. */
    bool inherited = op->bundle->item->epoch.inherited_rows;
    if (writer->session && (inherited || !is_open(writer->session)))
        disconnect(writer);
    if (writer->session)
        writer->session->op = op;
    writer->staged = &staged;
    int rc = writer->session || open_table(writer, op) == 0 ? write_lanes(writer) : -1;
    writer->staged = NULL;
    /* Any thread may get the next item, so connections that were kept would add up past the limit.
     */
    if (rc < 0 || inherited || op->step->threads_max || !op->bundle->item->epoch.streaming)
        disconnect(writer);
    return rc < 0 ? -1 : staged_emit_refusals(&staged);
}

const struct operator_ops operator_write_postgres = {
    .open = staging_open,
    .push = stage_rows,
    .finish = staging_finish,
    .produce = deliver_rows,
};
