#include "pipeline/transforms/postgres_write.h"

static int parse_write(struct builder *builder, struct step *step, const struct node *config)
{
    struct context *context = &builder->context;
    struct postgres_write_config *write = STEP_CONFIG(builder, step, struct postgres_write_config);
    write->batch_rows = INT64_MAX;
    step->fails_on_delivery = true;
    if (postgres_parse_settings(context, config, &write->settings) < 0 ||
        node_integer(context, config, "batch_size", 1, INT32_MAX, &write->batch_rows) < 0 ||
        node_integer(context, config, "max_parallelism", 1, INT32_MAX, &step->threads_max) < 0)
        return -1;
    if (node_get(config, "query"))
        return node_fail(context, node_get(config, "query"),
                         "writing through a query is not supported by Millrace; give `table`");
    const struct node *table = node_require(context, config, "table");
    return table && (write->table = postgres_parse_table(context, table)) ? 0 : -1;
}

#define WRITER(name)                                                                              \
    {                                                                                             \
        .type = (name), .kind = STEP_WRITE_POSTGRES, .role = ROLE_DELIVERY,                       \
        .keys = KEYS(POSTGRES_CONNECTION_KEYS, "table", "query", "batch_size", "max_parallelism", \
                     "autosharding", "error_handling"),                                           \
        .parse = parse_write,                                                                     \
    }

const struct transform transform_write_postgres = WRITER("WriteToPostgres");
const struct transform transform_write_jdbc = WRITER("WriteToJdbc");
