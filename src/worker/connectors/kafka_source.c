/* Reads a topic by explicit offsets, which are committed with the job and never to Kafka. */

#include <inttypes.h>

#include "base/clock.h"
#include "pipeline/transforms/kafka.h"
#include "worker/connectors/kafka_fetch.h"
#include "worker/formats/json_decoder.h"

enum {
    /* Between polls. The wait grows with the time since there was data. */
    WAIT_MS_MIN = 25,
    WAIT_MS_MAX = 400,
    RECORD_BYTES_GUESS = 256, /* until the thread has fetched some */
    RECORD_BYTES_LEAST = 64,  /* even an empty one is work */
    SAMPLE_RECORDS = 10000,
    SAMPLE_BYTES = 2 * MIB,
};

struct topic_reader {
    struct op *op;
    const struct kafka_config *config;
    struct emitter *emitter; /* NULL while the schema is being learnt */
    struct sample sample;
    struct json_decoder json;
    struct buffer *padded;
    const char **places; /* by partition, once needed */
};

static void open_reader(struct topic_reader *reader, struct op *op, struct kafka_slice slice,
                        struct emitter *emitter)
{
    struct arena *arena = op->bundle->arena;
    *reader = (struct topic_reader){op, op->step->config, emitter, .padded = buffer_in(arena),
                                    .places = ARENA_NEW(arena, const char *, slice.count)};
    if (reader->config->format == KAFKA_JSON)
        json_decoder_open(&reader->json, emitter, reader->config->schema, arena);
}

static int enter_partition(struct topic_reader *reader, int32_t partition)
{
    struct bundle *bundle = reader->op->bundle;
    if (bundle->partition == partition && reader->places[partition])
        return 0;
    if (reader->emitter && reader->emitter->batch.count && emitter_flush(reader->emitter) < 0)
        return -1;
    if (!reader->places[partition])
        reader->places[partition] = arena_printf(bundle->arena, "topic %s, partition %" PRId32,
                                                 reader->config->settings.topic, partition);
    bundle->partition = partition;
    bundle->origin = (struct origin){.url = reader->places[partition], .unit = "offset"};
    return 0;
}

static struct str payload_of(const rd_kafka_message_t *record)
{
    return (struct str){record->payload ? record->payload : "", record->len};
}

static const struct json_token *parse_record(struct topic_reader *reader,
                                             const rd_kafka_message_t *record, struct arena *arena)
{
    if (record->len == 0) {
        reader->json.complaint = "the record is empty, and so not a JSON object";
        return NULL;
    }
    reader->padded->length = 0;
    buffer_add_str(reader->padded, payload_of(record));
    memset(buffer_reserve(reader->padded, SIMD_PADDING), ' ', SIMD_PADDING);
    return json_decoder_parse(&reader->json, buffer_str(reader->padded), arena);
}

/* False if it should be text, and is not. */
static bool set_field(struct topic_reader *reader, size_t slot, const void *data, size_t length)
{
    bool is_text = reader->config->format == KAFKA_STRING;
    if (data && is_text && !simd_is_utf8(data, length))
        return false;
    struct value value = NULL_VALUE;
    if (data) {
        struct str copy = arena_str(reader->emitter->arena, (struct str){data, length});
        value = is_text ? value_string(copy) : value_bytes(copy);
    }
    emitter_set(reader->emitter, slot, value);
    return true;
}

/* Sets the fields of the next row, or returns why it cannot. */
static const char *decode(struct topic_reader *reader, const rd_kafka_message_t *record)
{
    if (record->len > ROW_BYTES_MAX)
        return "the record is larger than 64 MiB";
    if (reader->config->format == KAFKA_JSON) {
        const struct json_token *object = parse_record(reader, record, reader->emitter->arena);
        return object && json_decoder_emit(&reader->json, object) ? NULL : reader->json.complaint;
    }
    if (!set_field(reader, 0, record->payload, record->len))
        return "the record is not UTF-8; the format RAW reads any bytes";
    if (reader->config->key_field && !set_field(reader, 1, record->key, record->key_len))
        return "the record's key is not UTF-8; the format RAW reads any bytes";
    return NULL;
}

static int emit_record(void *context, const rd_kafka_message_t *record)
{
    struct topic_reader *reader = context;
    if (enter_partition(reader, record->partition) < 0)
        return -1;
    const char *complaint = decode(reader, record);
    if (!complaint)
        return emitter_end_source_row(reader->emitter, record->offset);
    return emitter_reject(reader->emitter, record->offset, payload_of(record), "%s", complaint);
}

static int produce_records(struct op *op)
{
    const struct kafka_config *config = op->step->config;
    const struct work_item *item = op->bundle->item;
    struct kafka_slice slice = {0};
    struct codec codec = {.in = item->listing, .arena = op->bundle->arena};
    if (item->start == item->end)
        return 0;
    kafka_slice_codec(&codec, &slice);
    if (codec.failed)
        return error_set(op->err, RPC_DATA_LOSS, "the list of offsets to read is damaged");
    kafka_slice_cut(slice, item->start, item->end);

    struct topic_reader reader;
    open_reader(&reader, op, slice, emitter_create(op, op->step->outputs[0]));
    struct kafka_client *client = kafka_client_of(op, &config->settings, slice.count);
    if (!client || kafka_fetch(client, slice, emit_record, &reader) < 0)
        return -1;
    return emitter_flush(reader.emitter);
}

static int sample_record(void *context, const rd_kafka_message_t *record)
{
    struct topic_reader *reader = context;
    struct sample *sample = &reader->sample;
    struct op *op = reader->op;
    arena_reset(op->scratch);
    const struct json_token *object = parse_record(reader, record, op->scratch);
    if (object ? !json_decoder_sample(&reader->json, object, sample, op->scratch)
               : !op->step->errors) {
        enter_partition(reader, record->partition);
        return error_set(op->err, RPC_FAILED_PRECONDITION, "%s: %s",
                         bundle_locate(op->bundle, record->offset, op->scratch),
                         reader->json.complaint);
    }
    sample->bytes_left -= (int64_t)record->len;
    return sample->schema->count && (sample->bytes_left <= 0 || sample->rows >= SAMPLE_RECORDS);
}

static int learn_schema(struct kafka_client *client, struct kafka_slice unread,
                        struct schema *schema)
{
    struct topic_reader reader;
    open_reader(&reader, client->op, unread, NULL);
    reader.sample = (struct sample){.schema = schema, .bytes_left = SAMPLE_BYTES};
    if (kafka_fetch(client, unread, sample_record, &reader) < 0)
        return -1;
    for (size_t slot = 0; slot < schema->count; slot++)
        schema->fields[slot].type =
            sample_type(reader.sample.evidence[slot].kinds & ~KIND(VALUE_NULL));
    if (schema->count == 0 && kafka_slice_extent(unread))
        bundle_note(client->op->bundle, NOTE_WARNING,
                    "Step \"%s\" is waiting for a JSON object to learn its fields from, and has "
                    "seen only other records. Declare the fields with `schema`.",
                    client->op->step->name);
    return 0;
}

static int check_cursor(struct kafka_client *client, const struct kafka_cursor *cursor,
                        const int64_t *ends)
{
    const struct kafka_settings *settings = client->settings;
    if (cursor->cluster_id && client->cluster_id &&
        strcmp(cursor->cluster_id, client->cluster_id) != 0)
        return error_set(client->op->err, RPC_FAILED_PRECONDITION,
                         "the job's offsets belong to the Kafka cluster %s, but %s is in %s",
                         cursor->cluster_id, settings->servers, client->cluster_id);
    for (size_t i = 0; i < cursor->count; i++) {
        if (i >= client->partition_count || ends[i] < cursor->offsets[i])
            return error_set(client->op->err, RPC_FAILED_PRECONDITION,
                             "topic %s, partition %zu no longer reaches offset %" PRId64
                             ", up to which the job has read; if the topic was made anew, start a "
                             "new job",
                             settings->topic, i, cursor->offsets[i]);
    }
    return 0;
}

/* All that lies after the cursor. A partition that is added later is read from its start. */
static int find_unread(struct kafka_client *client, const struct kafka_cursor *cursor,
                       struct kafka_slice *unread)
{
    const struct kafka_config *config = client->op->step->config;
    struct arena *arena = client->op->bundle->arena;
    size_t count = client->partition_count;
    bool needs_firsts = cursor->count < count && (cursor->count || config->from_earliest);
    const int64_t *firsts = NULL, *ends = NULL;
    if ((needs_firsts && !(firsts = kafka_offsets(client, RD_KAFKA_OFFSET_BEGINNING, arena))) ||
        !(ends = kafka_offsets(client, RD_KAFKA_OFFSET_END, arena)) ||
        check_cursor(client, cursor, ends) < 0)
        return -1;
    *unread = (struct kafka_slice){ARENA_NEW(arena, struct offset_range, count), count};
    for (size_t i = 0; i < count; i++) {
        int64_t start = i < cursor->count ? cursor->offsets[i] : firsts ? firsts[i] : ends[i];
        unread->ranges[i] = (struct offset_range){start, MAX(start, ends[i])};
    }
    return 0;
}

static void report_slice(struct kafka_client *client, struct kafka_slice unread,
                         struct kafka_slice slice, struct source_probe *probe)
{
    struct arena *arena = client->op->bundle->result_arena;
    struct epoch_result *epoch = &client->op->bundle->result->epoch;
    struct kafka_cursor cursor = {client->cluster_id, ARENA_NEW(arena, int64_t, slice.count),
                                  slice.count};
    epoch->partitions = ARENA_NEW(arena, struct partition_poll, slice.count);
    epoch->partition_count = slice.count;
    for (size_t i = 0; i < slice.count; i++) {
        cursor.offsets[i] = slice.ranges[i].end;
        epoch->partitions[i] = (struct partition_poll){
            (int64_t)i, .taken = slice.ranges[i].end - slice.ranges[i].start,
            .left = unread.ranges[i].end - slice.ranges[i].end};
    }
    struct codec stored = {.out = buffer_in(arena)}, listing = {.out = buffer_in(arena)};
    kafka_cursor_codec(&stored, &cursor);
    kafka_slice_codec(&listing, &slice);
    epoch->cursor = buffer_str(stored.out);
    probe->listing = buffer_str(listing.out);
    probe->extent = probe->pieces_max = kafka_slice_extent(slice);
    epoch->backlog_rows = kafka_slice_extent(unread) - probe->extent;
    epoch->backlog_bytes = epoch->backlog_rows * client->record_bytes;
    int64_t now_ms = clock_monotonic_ms();
    if (probe->extent)
        client->busy_at_ms = now_ms;
    epoch->wait_ms = MIN(WAIT_MS_MIN + (now_ms - client->busy_at_ms) / 4, WAIT_MS_MAX);
}

static int poll_topic(struct op *op, struct source_probe *probe, struct schema *schema)
{
    const struct kafka_config *config = op->step->config;
    const struct epoch_item *asked = &op->bundle->item->epoch;
    struct arena *arena = op->bundle->arena;
    struct kafka_cursor cursor = {0};
    struct codec codec = {.in = asked->cursor, .arena = arena};
    if (asked->cursor.length)
        kafka_cursor_codec(&codec, &cursor);
    if (codec.failed)
        return error_set(op->err, RPC_DATA_LOSS, "the stored Kafka offsets cannot be read");
    struct kafka_client *client = kafka_client_of(op, &config->settings, cursor.count);
    struct kafka_slice unread;
    if (!client || find_unread(client, &cursor, &unread) < 0 ||
        (schema && learn_schema(client, unread, schema) < 0))
        return -1;

    struct kafka_slice slice = {
        arena_copy(arena, unread.ranges, unread.count * sizeof *unread.ranges), unread.count};
    int64_t record_bytes =
        client->record_bytes ? MAX(client->record_bytes, RECORD_BYTES_LEAST) : RECORD_BYTES_GUESS;
    int64_t records_max = MAX(asked->slice_bytes / record_bytes, 1);
    if (schema && schema->count == 0) {
        kafka_slice_cut(slice, 0, 0);
    } else if (kafka_slice_extent(slice) > records_max) {
        const int64_t *firsts = kafka_offsets(client, RD_KAFKA_OFFSET_BEGINNING, arena);
        if (!firsts)
            return -1;
        kafka_slice_limit(slice, firsts, records_max);
    }
    report_slice(client, unread, slice, probe);
    probe->bytes = MIN(probe->extent, records_max) * record_bytes;
    return 0;
}

const struct operator_ops operator_read_kafka = {.poll = poll_topic, .produce = produce_records};
