#include "worker/grouping/exchange.h"
#include "worker/grouping/partial.h"

/* A collector's table is sent on when it has grown to this. */
enum { TABLE_BYTES_MAX = 32 * MIB };

struct collector {
    struct op *op;
    struct grouping grouping;
    struct group_table *table;
    struct exchange_writer *writer;
};

struct collector *collector_create(struct op *op, struct grouping grouping)
{
    struct bundle *bundle = op->bundle;
    int stage = stage_started_by(bundle->pipeline, op->step);
    struct collector *collector = ARENA_NEW(bundle->arena, struct collector, 1);
    *collector = (struct collector){op, grouping, grouping_table(grouping, bundle->arena),
                                    exchange_writer_create(bundle, stage)};
    return collector;
}

static void send_table(struct collector *collector)
{
    struct group_table *table = collector->table;
    for (size_t i = 0; i < table->count; i++) {
        struct group *group = table->groups[i];
        partial_add(exchange_partition(collector->writer, group_partition(group)), collector->op,
                    &collector->grouping, table, group);
    }
    group_table_clear(table);
}

int collector_add(struct collector *collector, const struct batch *batch)
{
    struct group_table *table = collector->table;
    struct group *groups[BATCH_ROWS_MAX];
    group_table_locate(table, batch, groups);
    for (size_t c = 0; c < collector->grouping.column_count; c++) {
        const struct grouping_column *column = &collector->grouping.columns[c];
        const struct value *values = batch->columns[table->key_count + c];
        if (!values)
            continue;
        struct accumulator *accumulators[BATCH_ROWS_MAX];
        for (size_t row = 0; row < batch->count; row++)
            accumulators[row] = &group_accumulators(table, groups[row])[c];
        size_t row =
            accumulators_add(column->fn, accumulators, values, batch->count, &table->arena);
        if (row < batch->count)
            return grouping_complain(collector->op, batch, row, column, accumulators[row],
                                     values[row]);
    }
    if (group_table_bytes(table) <
        MIN(TABLE_BYTES_MAX, bundle_group_bytes_max(collector->op->bundle)))
        return 0;
    send_table(collector);
    return exchange_spill(collector->writer);
}

int collector_finish(struct op *op)
{
    struct collector *collector = op->state;
    send_table(collector);
    return exchange_finish(collector->writer);
}
