/* One query, in one read-only transaction, whose rows are taken one at a time as they arrive. */

#include "pipeline/transforms/postgres_read.h"
#include "worker/connectors/postgres_session.h"
#include "worker/connectors/postgres_value.h"
#include "worker/emitter.h"

struct query {
    struct postgres_session *session;
    struct postgres_column *columns;
};

static int add_columns(struct op *op, const PGresult *description, struct query *query,
                       struct schema *schema)
{
    int count = PQnfields(description);
    query->columns = ARENA_NEW(op->bundle->arena, struct postgres_column, (size_t)count);
    if (count == 0)
        return error_set(op->err, RPC_INVALID_ARGUMENT, "the query gives no columns; use a SELECT");
    for (int i = 0; i < count; i++) {
        struct str name = str_of(PQfname(description, i));
        if (schema_find(schema, name) >= 0)
            return error_set(op->err, RPC_INVALID_ARGUMENT,
                             "the query gives two columns named \"%s\"; rename one with AS",
                             name.data);
        query->columns[i] = postgres_column_of(PQftype(description, i), PQfmod(description, i));
        schema_add(schema, name, postgres_column_type(query->columns[i]));
    }
    return 0;
}

/* Learns the query's columns without running it. */
static int prepare_query(struct op *op, struct query *query, struct schema *schema)
{
    const struct postgres_read_config *config = op->step->config;
    struct postgres_session *session = query->session = postgres_open(op, &config->settings, true);
    if (!session || postgres_execute(session, "BEGIN READ ONLY", 0, NULL) < 0)
        return -1;
    /* The whole stream waits while its lookup table is read. */
    if (op->step->table && postgres_execute(session, "SET LOCAL lock_timeout = '1s'", 0, NULL) < 0)
        return -1;
    PGresult *result =
        postgres_collect(session, PQsendPrepare(session->connection, "", config->query, 0, NULL));
    if (!result)
        return -1;
    PQclear(result);
    result = postgres_collect(session, PQsendDescribePrepared(session->connection, ""));
    int rc = result ? add_columns(op, result, query, schema) : -1;
    PQclear(result);
    return rc;
}

static int probe_postgres(struct op *op, struct source_probe *probe, struct schema *schema)
{
    struct query query;
    probe->extent = probe->pieces_max = probe->bytes = 1;
    return prepare_query(op, &query, schema);
}

static int check_unchanged(struct op *op, const struct schema *now)
{
    const struct schema *probed = op->step->outputs[0]->schema;
    bool same = probed->count == now->count;
    for (size_t i = 0; same && i < now->count; i++)
        same = strcmp(probed->fields[i].name, now->fields[i].name) == 0 &&
               probed->fields[i].type == now->fields[i].type;
    return same ? 0 : error_set(op->err, RPC_ABORTED, "the columns changed while the job ran");
}

static int emit_row(struct emitter *emitter, struct query *query, const PGresult *row,
                    int64_t number)
{
    const struct collection *output = emitter->output;
    size_t bytes = 0;
    for (int i = 0; i < (int)output->schema->count; i++) {
        if (!output->used[i])
            continue;
        struct str text = {PQgetvalue(row, 0, i), (size_t)PQgetlength(row, 0, i)};
        struct value value = NULL_VALUE;
        if ((bytes += text.length) > ROW_BYTES_MAX)
            return emitter_reject(emitter, number, text, "the row is larger than %d MiB",
                                  ROW_BYTES_MAX / MIB);
        if (!PQgetisnull(row, 0, i) &&
            !postgres_value(&query->columns[i], text, emitter->arena, &value))
            return emitter_reject(emitter, number, text,
                                  "column \"%s\" holds \"%.100s\", which is no %s; cast it to text",
                                  output->schema->fields[i].name, text.data,
                                  value_type_name(output->schema->fields[i].type));
        emitter_set(emitter, (size_t)i, value);
    }
    return emitter_end_source_row(emitter, number);
}

static int emit_rows(struct op *op, struct query *query)
{
    PGconn *connection = query->session->connection;
    struct emitter *emitter = emitter_create(op, op->step->outputs[0]);
    int sent = PQsendQueryPrepared(connection, "", 0, NULL, NULL, NULL, 0);
    if (postgres_flush(query->session, sent && PQsetSingleRowMode(connection)) < 0)
        return -1;
    op->bundle->origin = (struct origin){.unit = "row", .base = 1};
    for (int64_t number = 0;; number++) {
        PGresult *row = NULL;
        int rc = postgres_next(query->session, &row);
        if (rc == 0)
            return emitter_flush(emitter);
        if (rc > 0 && PQntuples(row) > 0)
            rc = emit_row(emitter, query, row, number);
        PQclear(row);
        if (rc < 0)
            return -1;
    }
}

static int produce_postgres(struct op *op)
{
    struct query query;
    struct schema *schema = schema_create(op->bundle->arena);
    if (prepare_query(op, &query, schema) < 0 || check_unchanged(op, schema) < 0 ||
        emit_rows(op, &query) < 0)
        return -1;
    for (size_t i = 0; i < schema->count; i++) {
        if (query.columns[i].rounded)
            bundle_note(op->bundle, NOTE_WARNING,
                        "Step \"%s\" rounded the numeric column \"%s\" to floats. To keep every "
                        "digit, cast it to text or bigint in `query`.",
                        op->step->name, schema->fields[i].name);
    }
    return postgres_execute(query.session, "ROLLBACK", 0, NULL);
}

const struct operator_ops operator_read_postgres = {.probe = probe_postgres,
                                                    .produce = produce_postgres};
