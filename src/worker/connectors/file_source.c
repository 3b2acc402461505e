/* The files that match a pattern, laid end to end as one line of positions. */

#include "worker/bottlenecks.h"
#include "worker/connectors/unpack.h"
#include "worker/formats/compression.h"
#include "worker/formats/format.h"

enum {
    SAMPLE_BYTES = 2 * MIB,
    SAMPLE_FILES_MAX = 1000,
    COMPRESSION_RATIO_GUESS = 4,
    LARGE_WHOLE_FILE_BYTES = 256 * KIB,
};

static bool is_splittable(const void *context, const struct object_info *file)
{
    const struct read_config *config = context;
    return !config->encoding && compression_of(config->compression, file->url) == COMPRESSION_NONE;
}

/* Releases the file before it too. */
static int open_file(struct file_reader *reader, const struct object_info *file,
                     const char *unpacked_url)
{
    struct bundle *bundle = reader->op->bundle;
    arena_reset(reader->arena);
    reader->file = file;
    if (!(reader->object = storage_open(&bundle->storage, unpacked_url ? unpacked_url : file->url,
                                        &bundle->err)))
        return -1;
    object_close_with(reader->object, reader->arena);
    bundle->origin =
        (struct origin){.url = file->url, .unit = "line", .base = 1, .unpacked_url = unpacked_url};
    const struct object_info *now = object_info(reader->object);
    if (!unpacked_url && (now->size != file->size || now->modified_ns != file->modified_ns))
        return error_set(&bundle->err, RPC_ABORTED, "%s changed while the job was reading it",
                         file->url);
    return 0;
}

static int learn_schema(struct op *op, const struct object_list *files, struct schema *schema)
{
    const struct read_config *config = op->step->config;
    const struct format *format = format_for(config->format);
    struct file_reader reader = {op, config, .arena = arena_nested(op->bundle->arena)};
    struct sample sample = {.schema = schema, .bytes_left = SAMPLE_BYTES};
    for (size_t i = 0; i < files->count; i++) {
        if (schema->count && (sample.bytes_left <= 0 || i >= SAMPLE_FILES_MAX))
            break;
        if (open_file(&reader, &files->items[i], NULL) < 0 || format->probe(&reader, &sample) < 0)
            return -1;
    }
    return format->conclude ? format->conclude(config, &sample, op->err) : 0;
}

static void describe_slice(struct op *op, struct file_slice slice, int64_t extent,
                           struct source_probe *probe)
{
    int64_t left = probe->extent = extent;
    for (size_t i = 0; i < slice.files.count; i++) {
        const struct object_info *file = &slice.files.items[i];
        int64_t span = MIN(span_of(file) - (i ? 0 : slice.skipped), left);
        bool splittable = is_splittable(op->step->config, file);
        probe->bytes += span * (splittable ? 1 : COMPRESSION_RATIO_GUESS);
        probe->pieces_max += splittable ? span : 1;
        left -= span;
    }
    struct codec codec = {.out = buffer_in(op->bundle->result_arena)};
    file_slice_codec(&codec, &slice);
    probe->listing = buffer_str(codec.out);
}

static int probe_files(struct op *op, struct source_probe *probe, struct schema *schema)
{
    const struct read_config *config = op->step->config;
    struct object_list files = {0};
    if (storage_match(&op->bundle->storage, config->path, op->bundle->arena, &files, op->err) < 0)
        return -1;
    if (files.count == 0)
        return error_set(op->err, RPC_NOT_FOUND, "no file matches %s", config->path);
    int64_t extent = 0;
    for (size_t i = 0; i < files.count; i++)
        extent += span_of(&files.items[i]);
    for (size_t i = 0; i < files.count; i++) {
        if (!is_splittable(config, &files.items[i]) &&
            files.items[i].size > MAX(extent / 2, LARGE_WHOLE_FILE_BYTES))
            bottleneck_note_whole_file(op, files.items[i].url);
    }
    describe_slice(op, (struct file_slice){.files = files}, extent, probe);
    return schema->count ? 0 : learn_schema(op, &files, schema);
}

static int poll_files(struct op *op, struct source_probe *slice, struct schema *schema)
{
    const struct read_config *config = op->step->config;
    struct bundle *bundle = op->bundle;
    const struct epoch_item *epoch = &bundle->item->epoch;
    struct epoch_result *result = &bundle->result->epoch;
    struct object_list matches = {0};
    struct watch_step next;
    struct watch_rules rules = {epoch->slice_bytes, is_splittable, config};
    if (storage_match(&bundle->storage, config->path, bundle->arena, &matches, op->err) < 0 ||
        watch_advance(epoch->cursor, matches, rules, bundle->arena, &next, op->err) < 0)
        return -1;
    if (next.warning)
        bundle_note(bundle, NOTE_WARNING, "Step \"%s\": %s", op->step->name, next.warning);
    describe_slice(op, next.slice, next.extent, slice);
    result->cursor = arena_str(bundle->result_arena, next.cursor);
    result->wait_ms = config->watch_interval_us / 1000;
    result->backlog_bytes = next.backlog_bytes;
    *ARENA_APPEND(bundle->result_arena, result->partitions, result->partition_count) =
        (struct partition_poll){.taken = next.extent, .left = next.backlog_bytes};
    return schema ? learn_schema(op, &matches, schema) : 0;
}

/* Returns where in the file the item starts, and tells the reader its first record if that is
 * known. */
static int64_t find_start(struct file_reader *reader, int64_t slice_start)
{
    const struct work_item *item = reader->op->bundle->item;
    int64_t start = MAX(MAX(item->start, slice_start) - reader->base, 0);
    int64_t first = item->start < slice_start || (slice_start && item->start == slice_start)
                        ? slice_start
                        : item->first;
    reader->first = start && first != POSITION_UNKNOWN ? first - reader->base : POSITION_UNKNOWN;
    return start;
}

static int read_file(struct file_reader *reader, const struct object_info *file,
                     const char *unpacked_url, int64_t slice_start)
{
    struct bundle *bundle = reader->op->bundle;
    struct work_result *result = bundle->result;
    int64_t base = reader->base;
    reader->whole = !is_splittable(reader->config, file);
    reader->start = find_start(reader, slice_start);
    reader->next = POSITION_UNKNOWN;
    reader->guessed = false;
    if (reader->start && reader->whole)
        return 0;

    int rc = open_file(reader, file, unpacked_url) < 0
                 ? -1
                 : format_for(reader->config->format)->read(reader);
    if (reader->guessed) {
        result->guessed = true;
        result->first = reader->first == POSITION_UNKNOWN ? POSITION_UNKNOWN : base + reader->first;
    }
    bool left = bundle->end < base + span_of(file) && !reader->whole;
    result->next = left && reader->next != POSITION_UNKNOWN ? base + reader->next : bundle->end;
    if (rc < 0 || emitter_flush(reader->emitter) < 0)
        return -1;
    return reader->handover ? unpack_rest(reader) : 0;
}

static int read_slice(struct file_reader *reader, struct str listing, int64_t start)
{
    struct bundle *bundle = reader->op->bundle;
    struct file_slice slice = {0};
    struct codec codec = {.in = listing, .arena = bundle->arena};
    file_slice_codec(&codec, &slice);
    if (codec.failed)
        return error_set(&bundle->err, RPC_DATA_LOSS, "the list of input files is damaged");
    reader->base = start - slice.skipped;
    for (size_t i = 0; i < slice.files.count; reader->base += span_of(&slice.files.items[i++])) {
        const struct object_info *file = &slice.files.items[i];
        if (reader->base + span_of(file) <= bundle->item->start)
            continue;
        if (!bundle_takes(bundle, MAX(MAX(reader->base, start), bundle->item->start)))
            break;
        if (read_file(reader, file, slice.unpacked_url, start) < 0)
            return -1;
    }
    return 0;
}

static int produce_files(struct op *op)
{
    const struct work_item *item = op->bundle->item;
    struct file_reader reader = {op, op->step->config, .arena = arena_nested(op->bundle->arena),
                                 .emitter = emitter_create(op, op->step->outputs[0])};
    int rc = read_slice(&reader, item->listing, 0);
    struct read_config plain = *reader.config;
    plain.compression = COMPRESSION_NONE;
    plain.encoding = NULL;
    reader.config = &plain;
    for (size_t i = 0; rc == 0 && i < item->sequel_count; i++)
        rc = read_slice(&reader, item->sequels[i].listing, item->sequels[i].start);
    return rc;
}

const struct operator_ops operator_read_files = {
    .probe = probe_files, .poll = poll_files, .produce = produce_files};
