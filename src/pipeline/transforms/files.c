#include "pipeline/transforms/files.h"

#include <iconv.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/glob.h"

#define WATCH_KEYS "watch_interval", "match_updated_files", SOURCE_TIME_KEYS
#define READ_KEYS "path", "compression", "encoding", "error_handling", WATCH_KEYS
#define WRITE_KEYS "path", "compression", "file_name_suffix"

static int parse_location(struct builder *builder, const struct node *config, bool written,
                          const char **path, enum compression *compression)
{
    struct context *context = &builder->context;
    int choice = COMPRESSION_AUTO;
    if (node_require_text(context, config, "path", path) < 0 ||
        node_choice(context, config, "compression",
                    KEYS("auto", "none", "gzip", "bzip2", "zstd", "deflate"), &choice) < 0)
        return -1;
    *compression = (enum compression)choice;
    step_add_path(builder, node_get(config, "path"), written);
    return 0;
}

static int parse_character(struct context *context, const struct node *config, const char *key,
                           char *character)
{
    const char *text = NULL;
    if (node_text(context, config, key, &text) < 0)
        return -1;
    if (!text)
        return 0;
    text = strcmp(text, "\\t") == 0 ? "\t" : text;
    if (strlen(text) != 1 || *text == '\n' || *text == '\r')
        return node_fail(context, node_get(config, key), "%s must be one ASCII character", key);
    *character = *text;
    return 0;
}

static int parse_dialect(struct context *context, const struct node *config,
                         struct csv_dialect *csv)
{
    *csv = (struct csv_dialect){
        .delimiter = ',',
        .quote = '"',
        .decimal = '.',
        .delimiter_given = node_get(config, "delimiter") || node_get(config, "sep"),
        .skiprows_given = node_get(config, "skiprows"),
        .decimal_given = node_get(config, "decimal"),
        .spaces_given = node_get(config, "skipinitialspace"),
    };
    if (parse_character(context, config, "sep", &csv->delimiter) < 0 ||
        parse_character(context, config, "delimiter", &csv->delimiter) < 0 ||
        parse_character(context, config, "quotechar", &csv->quote) < 0 ||
        parse_character(context, config, "comment", &csv->comment) < 0 ||
        parse_character(context, config, "decimal", &csv->decimal) < 0 ||
        node_integer(context, config, "skiprows", 0, INT32_MAX, &csv->skiprows) < 0 ||
        node_flag(context, config, "skipinitialspace", &csv->skips_spaces) < 0 ||
        !(csv->names = node_names(context, config, "names")))
        return -1;
    if (csv->delimiter == csv->quote || csv->comment == csv->delimiter ||
        csv->comment == csv->quote)
        return node_fail(context, config, "delimiter, quotechar and comment must differ");
    if (csv->skips_spaces && (csv->delimiter == ' ' || csv->comment == ' '))
        return node_fail(context, config,
                         "skipinitialspace cannot go with a space as delimiter or comment");
    return 0;
}

static int parse_encoding(struct context *context, const struct node *config, const char **encoding)
{
    /* Python's spellings, where iconv has others. */
    static const struct {
        const char *given, *known;
    } aliases[] = {{"utf-8", NULL},           {"utf8", NULL},
                   {"utf-8-sig", NULL},       {"latin-1", "ISO-8859-1"},
                   {"latin_1", "ISO-8859-1"}, {"utf-16-le", "UTF-16LE"},
                   {"utf-16-be", "UTF-16BE"}, {"mac_roman", "MACINTOSH"}};
    if (node_text(context, config, "encoding", encoding) < 0)
        return -1;
    for (size_t i = 0; *encoding && i < COUNT_OF(aliases); i++) {
        if (strcasecmp(*encoding, aliases[i].given) == 0)
            *encoding = aliases[i].known;
    }
    if (!*encoding)
        return 0;
    iconv_t converter = iconv_open("UTF-8", *encoding);
    if ((intptr_t)converter == -1)
        return node_fail(context, node_get(config, "encoding"),
                         "unknown encoding \"%s\"; common ones are utf-16, latin-1 and cp1252",
                         *encoding);
    iconv_close(converter);
    return 0;
}

static int parse_dtype_name(struct context *context, const struct node *node, enum value_type *type)
{
    static const char *const names[] = {"str",   "string",  "object", "int",  "int64",   "integer",
                                        "float", "float64", "number", "bool", "boolean", NULL};
    static const enum value_type types[] = {VALUE_STRING, VALUE_INT, VALUE_FLOAT, VALUE_BOOL};
    if (node_expect(context, node, NODE_SCALAR, "a dtype") < 0)
        return -1;
    for (size_t i = 0; names[i]; i++) {
        if (strcasecmp(names[i], node->text) == 0) {
            *type = types[i / 3];
            return 0;
        }
    }
    return node_fail_unknown(context, node, "dtype", node->text, names);
}

static int parse_dtype(struct context *context, const struct node *dtype, struct read_config *read)
{
    read->dtypes = schema_create(context->arena);
    if (dtype && dtype->kind != NODE_MAPPING)
        return parse_dtype_name(context, dtype, &read->dtype);
    for (size_t i = 0; dtype && i < dtype->count; i++) {
        size_t slot = schema_add(read->dtypes, str_of(dtype->keys[i]->text), VALUE_NULL);
        if (parse_dtype_name(context, dtype->items[i], &read->dtypes->fields[slot].type) < 0)
            return -1;
    }
    return 0;
}

int parse_declared_schema(struct context *context, const struct node *schema,
                          const struct shape **declared)
{
    if (!schema)
        return 0;
    *declared = shape_parse(node_value(schema, context->arena), context->arena, context->err);
    if (!*declared)
        return node_blame(context, schema);
    if ((*declared)->property_count == 0)
        return node_fail(context, schema, "schema must be a JSON Schema with properties");
    return 0;
}

static enum file_format format_of(const struct step *step)
{
    static const char *const names[FORMAT_COUNT] = {[FORMAT_TEXT] = "Text",
                                                    [FORMAT_CSV] = "Csv",
                                                    [FORMAT_JSON] = "Json",
                                                    [FORMAT_AVRO] = "Avro",
                                                    [FORMAT_PARQUET] = "Parquet"};
    enum file_format format = 0;
    while (!ends_with(step->transform->type, names[format]))
        format++;
    return format;
}

const char *const avro_codec_names[] = {"null", "deflate", "snappy", NULL};

/* Avro and Parquet compress their own insides, whatever a file's name. */
static int settle_format(struct context *context, const struct step *step,
                         enum compression *compression)
{
    if (format_of(step) >= FORMAT_AVRO)
        *compression = COMPRESSION_NONE;
#ifndef PARQUET_LIBRARY
    if (format_of(step) == FORMAT_PARQUET)
        return node_fail(
            context, step->node,
            "this Millrace was built without Parquet; run `make parquet`, and start it again");
#endif
    (void)context;
    return 0;
}

static int parse_typed_write(struct builder *builder, const struct node *config,
                             struct write_config *write)
{
    int codec = AVRO_CODEC_DEFLATE;
    for (size_t i = 0; i < config->count; i++) { /* to YAML, a bare `null` is no value at all */
        if (strcmp(config->keys[i]->text, "codec") == 0 && !node_get(config, "codec"))
            codec = AVRO_CODEC_NULL;
    }
    if (node_choice(&builder->context, config, "codec", avro_codec_names, &codec) < 0 ||
        node_text(&builder->context, config, "schema_path", &write->schema_path) < 0)
        return -1;
    write->codec = (enum avro_codec)codec;
    if (write->schema_path)
        step_add_path(builder, node_get(config, "schema_path"), false);
    return 0;
}

static int parse_watch(struct context *context, const struct node *config, struct step *step)
{
    struct read_config *read = step->config;
    const struct node *interval = node_get(config, "watch_interval");
    if (node_flag(context, config, "match_updated_files", &read->matches_updated_files) < 0)
        return -1;
    if (!interval && read->matches_updated_files)
        return node_fail(context, node_get(config, "match_updated_files"),
                         "match_updated_files needs a watch_interval");
    if (!interval)
        return 0;
    step->unbounded = true;
    step->state_meaning = "watched files";
    if (node_duration_us(context, config, "watch_interval", &read->watch_interval_us) < 0)
        return -1;
    return read->watch_interval_us >= 1000
               ? 0
               : node_fail(context, interval, "watch_interval must be 1ms or more");
}

/* Without the doubled slashes and `./` that name no other file. */
static struct str tidy_path(const char *path, struct arena *arena)
{
    struct buffer *tidy = buffer_in(arena);
    for (; *path; path++) {
        if (!starts_with(path, "//") && !starts_with(path, "/./"))
            buffer_add_byte(tidy, *path);
        else if (path[1] == '.')
            path++;
    }
    return buffer_str(tidy);
}

/* Tries names such as a stream gives its files: with and without a window, and with any tag. */
static bool watches_output(const struct read_config *read, const struct write_config *write,
                           struct arena *arena)
{
    static const char *const windows[] = {"", "-2026-01-01T00:00:00-2026-01-01T00:00:10"};
    static const char *const tags[] = {"01234567", "abcdefab"};
    for (size_t i = 0; read->watch_interval_us && i < COUNT_OF(windows) * COUNT_OF(tags); i++) {
        const char *name =
            arena_printf(arena, "%s%s-%s-0000000001-00000-of-00001%s", write->path,
                         windows[i / COUNT_OF(tags)], tags[i % COUNT_OF(tags)], write->suffix);
        if (glob_matches(tidy_path(read->path, arena), tidy_path(name, arena)))
            return true;
    }
    return false;
}

/* Compares a step that reads or writes files with each earlier one that does the other. */
static int refuse_watched_output(struct builder *builder, const struct step *step,
                                 const struct node *config)
{
    bool reads = step->transform->kind == STEP_READ_FILES;
    for (size_t i = 0; i < step->index; i++) {
        const struct step *other = builder->pipeline->steps[i];
        const struct step *source = reads ? step : other, *sink = reads ? other : step;
        if (source->transform->kind != STEP_READ_FILES || sink->transform->kind != STEP_WRITE_FILES)
            continue;
        const struct read_config *read = source->config;
        if (watches_output(read, sink->config, builder->context.arena))
            return node_fail(&builder->context, node_get(config, "path"),
                             "step \"%s\" writes files that match %s, which step \"%s\" watches, "
                             "so the job would read its own output; write to another folder",
                             sink->name, read->path, source->name);
    }
    return 0;
}

static int parse_read(struct builder *builder, struct step *step, const struct node *config)
{
    struct context *context = &builder->context;
    struct read_config *read = STEP_CONFIG(builder, step, struct read_config);
    read->format = format_of(step);
    step_add_output(builder, step, NULL);
    if (parse_watch(context, config, step) < 0)
        return -1;
    if (parse_location(builder, config, false, &read->path, &read->compression) < 0 ||
        settle_format(context, step, &read->compression) < 0 ||
        parse_encoding(context, config, &read->encoding) < 0 ||
        parse_declared_schema(context, node_get(config, "schema"), &read->schema) < 0 ||
        parse_dtype(context, node_get(config, "dtype"), read) < 0 ||
        refuse_watched_output(builder, step, config) < 0)
        return -1;
    return parse_dialect(context, config, &read->csv);
}

void schema_add_declared(struct schema *schema, const struct shape *declared)
{
    for (size_t i = 0; i < declared->property_count; i++)
        schema_add(schema, declared->properties[i].name, shape_type(declared->properties[i].shape));
}

static int bind_read(struct builder *builder, struct step *step)
{
    const struct read_config *read = step->config;
    struct schema *schema = step->outputs[0]->schema;
    if (read->format == FORMAT_TEXT)
        return step_add_field(builder, step, step->node, "line",
                              (struct field){.type = VALUE_STRING});
    if (read->schema)
        schema_add_declared(schema, read->schema);
    schema->open = !read->schema;
    return 0;
}

static int parse_write(struct builder *builder, struct step *step, const struct node *config)
{
    struct write_config *write = STEP_CONFIG(builder, step, struct write_config);
    write->format = format_of(step);
    write->suffix = "";
    if (parse_location(builder, config, true, &write->path, &write->compression) < 0 ||
        settle_format(&builder->context, step, &write->compression) < 0 ||
        parse_typed_write(builder, config, write) < 0 ||
        node_text(&builder->context, config, "file_name_suffix", &write->suffix) < 0)
        return -1;
    if (strchr(write->suffix, '/'))
        return node_fail(&builder->context, config, "file_name_suffix cannot hold a slash");
    for (size_t i = 0; i < step->index; i++) {
        const struct step *other = builder->pipeline->steps[i];
        if (other->transform->kind != STEP_WRITE_FILES)
            continue;
        const struct write_config *taken = other->config;
        if (strcmp(taken->path, write->path) == 0 && strcmp(taken->suffix, write->suffix) == 0)
            return node_fail(&builder->context, node_get(config, "path"),
                             "step \"%s\" writes to the same path", other->name);
    }
    if (refuse_watched_output(builder, step, config) < 0)
        return -1;
    return parse_dialect(&builder->context, config, &write->csv);
}

static int bind_write_text(struct builder *builder, struct step *step)
{
    const struct schema *input = step->inputs[0]->schema;
    if (input->open || input->count == 1)
        return 0;
    return node_fail(&builder->context, step->node,
                     "WriteToText needs exactly one field, but its input has %zu; use WriteToJson "
                     "or WriteToCsv, or make one field with MapToFields",
                     input->count);
}

#define READER(name, ...)                                                                        \
    {                                                                                            \
        .type = (name), .kind = STEP_READ_FILES, .role = ROLE_SOURCE, .keys = KEYS(__VA_ARGS__), \
        .parse = parse_read, .bind = bind_read,                                                  \
    }
#define WRITER(name, binder, ...)                                           \
    {                                                                       \
        .type = (name), .kind = STEP_WRITE_FILES, .role = ROLE_ELEMENTWISE, \
        .keys = KEYS(__VA_ARGS__), .parse = parse_write, .bind = (binder),  \
    }

const struct transform transform_read_text = READER("ReadFromText", READ_KEYS);
const struct transform transform_read_json = READER("ReadFromJson", READ_KEYS, "schema");
const struct transform transform_read_csv =
    READER("ReadFromCsv", READ_KEYS, "schema", "delimiter", "sep", "quotechar", "comment",
           "skiprows", "skipinitialspace", "names", "decimal", "dtype");

const struct transform transform_write_text = WRITER("WriteToText", bind_write_text, WRITE_KEYS);
const struct transform transform_write_json = WRITER("WriteToJson", NULL, WRITE_KEYS);
const struct transform transform_write_csv =
    WRITER("WriteToCsv", NULL, WRITE_KEYS, "delimiter", "sep");

const struct transform transform_read_avro = READER("ReadFromAvro", "path", WATCH_KEYS);
const struct transform transform_read_parquet = READER("ReadFromParquet", "path", WATCH_KEYS);
const struct transform transform_write_avro =
    WRITER("WriteToAvro", NULL, "path", "file_name_suffix", "schema_path", "codec");
const struct transform transform_write_parquet =
    WRITER("WriteToParquet", NULL, "path", "file_name_suffix", "schema_path");
