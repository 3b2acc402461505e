#include "worker/connectors/postgres_ledger.h"

#include <inttypes.h>
#include <stdlib.h>

#define LEDGER "millrace_deliveries"

/* Creating it takes a right that using it does not, so it is looked for first. */
const char *ledger_find(struct postgres_session *session, const char *table, struct arena *arena)
{
    static const char find[] =
        "SELECT ledger, to_regclass(ledger) IS NULL FROM pg_class,"
        " concat(relnamespace::regnamespace, '." LEDGER "') ledger WHERE oid = $1::regclass";
    const PGresult *found = postgres_query(session, find, 1, &table);
    if (!found)
        return NULL;
    const char *ledger = arena_strdup(arena, PQgetvalue(found, 0, 0));
    if (*PQgetvalue(found, 0, 1) == 'f')
        return ledger;
    const char *create = arena_printf(
        arena,
        "SELECT pg_advisory_xact_lock(hashtext('" LEDGER "')); CREATE TABLE IF NOT EXISTS %s"
        " (lineage text, step text, shard integer, epoch bigint NOT NULL,"
        " delivered_at timestamptz NOT NULL, PRIMARY KEY (lineage, step, shard))",
        ledger);
    if (postgres_await(session, PQsendQuery(session->connection, create)) == 0)
        return ledger;
    error_prefix(session->op->err, "could not create %s", ledger);
    return NULL;
}

/* Its parameters are the lineage, the step, the item's lanes and the epoch. */
static const PGresult *query_lanes(struct postgres_session *session, const char *sql,
                                   const struct staged *staged)
{
    struct bundle *bundle = staged->op->bundle;
    struct buffer *lanes = buffer_in(bundle->arena);
    for (int lane = 0; lane < DELIVERY_LANES; lane++) {
        if (staged->filled[lane])
            buffer_printf(lanes, "%c%d", lanes->length ? ',' : '{', lane);
    }
    buffer_add_byte(lanes, '}');
    const char *parameters[] = {
        bundle->item->lineage, staged->header.step, buffer_cstring(lanes),
        arena_printf(bundle->arena, "%" PRId64, bundle->item->epoch_number)};
    return postgres_query(session, sql, COUNT_OF(parameters), parameters);
}

static size_t lane_at(const PGresult *rows, int row)
{
    return strtoul(PQgetvalue(rows, row, 0), NULL, 10) % DELIVERY_LANES;
}

int ledger_claim(struct postgres_session *session, const char *ledger, struct staged *staged)
{
    const char *sql = arena_printf(
        staged->op->bundle->arena,
        "INSERT INTO %s AS done SELECT $1, $2, unnest($3::integer[]), $4::bigint, now()"
        " ON CONFLICT (lineage, step, shard) DO UPDATE"
        " SET epoch = excluded.epoch, delivered_at = now() WHERE done.epoch < excluded.epoch"
        " RETURNING shard",
        ledger);
    const PGresult *claimed = query_lanes(session, sql, staged);
    memcpy(staged->skipped, staged->filled, sizeof staged->skipped);
    for (int row = 0; row < PQntuples(claimed); row++)
        staged->skipped[lane_at(claimed, row)] = false;
    return claimed ? 0 : -1;
}

static int share_lane(struct staged *staged, size_t lane, const char *time)
{
    struct bundle *bundle = staged->op->bundle;
    const char *folder = bundle->item->epoch.folder;
    const char *url = arena_printf(
        bundle->arena, "%s/refusals-%" PRIx64 "-%zu-%s", folder ? folder : bundle->setup->temp_url,
        value_hash(value_string(str_of(staged->header.step))), lane, time);
    struct buffer *refusals = staged->refusals[lane];
    if (staged->skipped[lane]) {
        int rc = storage_read_all(&bundle->storage, url, SSIZE_MAX, refusals, &bundle->err);
        return rc < 0 && bundle->err.code != RPC_NOT_FOUND ? -1 : 0;
    }
    if (refusals->length == 0)
        return 0;
    struct object_writer *file = storage_create(&bundle->storage, url, &bundle->err);
    if (file && object_write(file, buffer_str(refusals), &bundle->err) == 0)
        return object_finish(file, &bundle->err);
    object_abandon(file);
    return -1;
}

int ledger_share_refusals(struct postgres_session *session, const char *ledger,
                          struct staged *staged)
{
    bool any = false;
    for (size_t lane = 0; lane < DELIVERY_LANES; lane++)
        any |=
            staged->filled[lane] && (staged->skipped[lane] || staged->refusals[lane]->length > 0);
    if (!any || !staged_takes_refusals(staged))
        return 0;
    const char *sql =
        arena_printf(staged->op->bundle->arena,
                     "SELECT shard, extract(epoch FROM delivered_at) FROM %s WHERE lineage = $1"
                     " AND step = $2 AND shard = ANY($3::integer[]) AND epoch = $4::bigint",
                     ledger);
    const PGresult *times = query_lanes(session, sql, staged);
    for (int row = 0; row < PQntuples(times); row++) {
        if (share_lane(staged, lane_at(times, row), PQgetvalue(times, row, 1)) < 0)
            return -1;
    }
    return times ? 0 : -1;
}
