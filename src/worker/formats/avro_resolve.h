/* Avro's schema resolution: a value that was written with one schema, as another one reads it. */
#pragma once

#include "worker/formats/column_type.h"

/* A schema with the defaults and aliases of its fields, which libavro leaves out. */
struct avro_reader_schema {
    const struct column_type *type;
    struct avro_record_notes *records;
    size_t record_count;
};

struct avro_reader_schema *avro_reader_schema_parse(const char *json, struct arena *arena,
                                                    struct error *err);

/*
 * Gives every record the reader's fields, found by name or alias or else by default, and promotes
 * numbers and text as the specification allows. Returns why it cannot, or NULL. A field that has no
 * default is null where its type allows that.
 */
const char *avro_resolve(const struct avro_reader_schema *reader, struct value *value,
                         struct arena *arena);

/* Whether the reader's top record takes a field of that name. */
bool avro_reader_takes(const struct avro_reader_schema *reader, struct str name);
