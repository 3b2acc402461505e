/* Transforms that read and write files. */
#pragma once

#include "pipeline/step.h"

enum file_format {
    FORMAT_TEXT,
    FORMAT_CSV,
    FORMAT_JSON,
    FORMAT_AVRO,
    FORMAT_PARQUET,
    FORMAT_COUNT
};

enum compression {
    COMPRESSION_AUTO, /* by the file's name */
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_BZIP2,
    COMPRESSION_ZSTD,
    COMPRESSION_DEFLATE,
};

enum avro_codec { AVRO_CODEC_NULL, AVRO_CODEC_DEFLATE, AVRO_CODEC_SNAPPY };
extern const char *const avro_codec_names[]; /* ends with NULL */

struct csv_dialect {
    char delimiter, quote, decimal;
    char comment;      /* 0 for none */
    bool skips_spaces; /* at the start of a cell */
    /* A key that the pipeline gave is not second-guessed. */
    bool delimiter_given, skiprows_given, decimal_given, spaces_given;
    int64_t skiprows;
    const struct node *names; /* of the columns, if the file has no header */
};

struct read_config {
    enum file_format format;
    const char *path;
    enum compression compression;
    int64_t watch_interval_us;  /* 0 reads the files that match now, and ends */
    bool matches_updated_files; /* a watched file that is replaced is read again */
    const char *encoding;       /* NULL for UTF-8 */
    const struct shape *schema; /* NULL leaves it to the probe */
    struct schema *dtypes;      /* columns whose type is given */
    enum value_type dtype;      /* of all the others; VALUE_NULL leaves them to the probe */
    struct csv_dialect csv;
};

struct write_config {
    enum file_format format;
    const char *path, *suffix;
    const char *schema_path; /* of an Avro schema; NULL infers the types */
    enum avro_codec codec;
    enum compression compression;
    struct csv_dialect csv;
};

extern const struct transform transform_read_text, transform_read_csv, transform_read_json,
    transform_read_avro, transform_read_parquet, transform_write_avro, transform_write_parquet,
    transform_write_text, transform_write_csv, transform_write_json;

/* Reads a source's `schema` key, which may be absent. */
int parse_declared_schema(struct context *context, const struct node *schema,
                          const struct shape **declared);
/* Adds the fields that a source's `schema` key declares. */
void schema_add_declared(struct schema *schema, const struct shape *declared);
