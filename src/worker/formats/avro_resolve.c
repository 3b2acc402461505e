#include "worker/formats/avro_resolve.h"

#include "base/json.h"
#include "row/print.h"
#include "worker/formats/simd.h"

struct avro_record_notes {
    const struct column_type *type;
    const json_t *fields; /* as the schema's text has them, in the order of the type's parts */
};

/* A record is defined once, and any later mention is only its name. */
static void note_records(struct avro_reader_schema *reader, const struct column_type *type,
                         const json_t *json, struct arena *arena)
{
    const json_t *fields = json_object_get(json, "fields");
    if (type->kind == COLUMN_RECORD && fields)
        *ARENA_APPEND(arena, reader->records, reader->record_count) =
            (struct avro_record_notes){type, fields};
    for (size_t i = 0; type->kind >= COLUMN_LIST && i < type->count; i++) {
        const json_t *part = type->kind == COLUMN_LIST  ? json_object_get(json, "items")
                             : type->kind == COLUMN_MAP ? json_object_get(json, "values")
                             : type->kind == COLUMN_UNION
                                 ? json_array_get(json, i)
                                 : json_object_get(json_array_get(fields, i), "type");
        if (part)
            note_records(reader, type->parts[i].type, part, arena);
    }
}

struct avro_reader_schema *avro_reader_schema_parse(const char *json, struct arena *arena,
                                                    struct error *err)
{
    struct avro_reader_schema *reader = ARENA_NEW(arena, struct avro_reader_schema, 1);
    reader->type = column_type_parse(str_of(json), arena, err);
    if (!reader->type)
        return NULL;
    note_records(reader, reader->type, json_kept(json_loads(json, 0, NULL), arena), arena);
    return reader;
}

static const json_t *fields_of(const struct avro_reader_schema *reader,
                               const struct column_type *record)
{
    for (size_t i = 0; i < reader->record_count; i++) {
        if (reader->records[i].type == record)
            return reader->records[i].fields;
    }
    return NULL;
}

static struct str text_of(const json_t *string)
{
    return (struct str){json_is_string(string) ? json_string_value(string) : "",
                        json_string_length(string)};
}

/* A default's characters U+0000 to U+00FF stand for bytes. */
static struct value bytes_of(struct str text, struct arena *arena)
{
    char *bytes = arena_alloc(arena, text.length);
    size_t length = 0;
    for (size_t i = 0; i < text.length; i++) {
        unsigned byte = (unsigned char)text.data[i];
        if (byte >= 0xc0)
            byte = byte << 6 | (text.data[++i] & 0x3f);
        bytes[length++] = (char)byte;
    }
    return value_bytes((struct str){bytes, length});
}

static const struct column_type *type_of_member(const struct column_type *type, const char *name)
{
    for (size_t i = 0; type && i < type->count; i++) {
        if (type->kind == COLUMN_MAP || str_is(type->parts[i].name, name))
            return type->parts[i].type;
    }
    return NULL;
}

/* `type` tells bytes from text and a record from a map. It is NULL if the default is not of it. */
static struct value default_value(const json_t *json, const struct column_type *type,
                                  struct arena *arena)
{
    struct value *items = NULL;
    size_t count = 0, i;
    const char *name;
    json_t *member;
    if (type && type->kind == COLUMN_UNION && type->count)
        type = type->parts[type->count > 1 && type->parts[0].type->kind == COLUMN_NULL].type;
    enum column_kind kind = type ? type->kind : COLUMN_NULL;
    switch (json_typeof(json)) {
    case JSON_STRING:
        return kind == COLUMN_BYTES || kind == COLUMN_FIXED ? bytes_of(text_of(json), arena)
                                                            : value_string(text_of(json));
    case JSON_INTEGER:
        return value_int(json_integer_value(json));
    case JSON_REAL:
        return value_float(json_real_value(json));
    case JSON_TRUE:
    case JSON_FALSE:
        return value_bool(json_is_true(json));
    case JSON_ARRAY:
        json_array_foreach (json, i, member)
            *ARENA_APPEND(arena, items, count) =
                default_value(member, kind == COLUMN_LIST ? type->parts[0].type : NULL, arena);
        return value_items(VALUE_LIST, items, count);
    case JSON_OBJECT:
        json_object_foreach ((json_t *)json, name, member) {
            *ARENA_APPEND(arena, items, count) = value_string(str_of(name));
            *ARENA_APPEND(arena, items, count) =
                default_value(member, type_of_member(type, name), arena);
        }
        return value_items(kind == COLUMN_MAP ? VALUE_MAP : VALUE_ROW, items, count);
    default:
        return NULL_VALUE;
    }
}

struct resolution {
    const struct avro_reader_schema *reader;
    struct arena *arena;
    int depth;          /* a default may contain its own record, without end */
    int64_t steps_left; /* and unions of records that contain each other multiply the tries */
};

static const char *resolve(struct resolution *resolution, const struct column_type *type,
                           struct value *value);

static const struct value *find_field(struct value row, size_t place, struct value name,
                                      const json_t *field)
{
    if (2 * place < row.length && value_same(row.items[2 * place], name))
        return &row.items[2 * place + 1];
    const struct value *found = value_lookup(row, name);
    const json_t *aliases = found ? NULL : json_object_get(field, "aliases");
    for (size_t i = 0; !found && i < json_array_size(aliases); i++)
        found = value_lookup(row, value_string(text_of(json_array_get(aliases, i))));
    return found;
}

static const char *resolve_record(struct resolution *resolution, const struct column_type *type,
                                  struct value *value)
{
    struct arena *arena = resolution->arena;
    const json_t *fields = fields_of(resolution->reader, type);
    struct value *items = ARENA_NEW(arena, struct value, 2 * type->count);
    for (size_t i = 0; i < type->count; i++) {
        const struct column_part *part = &type->parts[i];
        const json_t *field = json_array_get(fields, i);
        items[2 * i] = value_string(part->name);
        const struct value *found = find_field(*value, i, items[2 * i], field);
        const json_t *fallback = found ? NULL : json_object_get(field, "default");
        if (found || fallback)
            items[2 * i + 1] = found ? *found : default_value(fallback, part->type, arena);
        const char *why = resolve(resolution, part->type, &items[2 * i + 1]);
        if (why)
            return arena_printf(arena, "field %.*s: %.500s", STR_ARG(part->name),
                                found || fallback ? why : "it is missing, and has no default");
    }
    *value = value_items(VALUE_ROW, items, 2 * type->count);
    return NULL;
}

static const char *resolve_items(struct resolution *resolution, const struct column_type *type,
                                 struct value *value)
{
    size_t stride = type->kind == COLUMN_MAP ? 2 : 1;
    struct value *items = arena_alloc(resolution->arena, value->length * sizeof *items);
    const char *why = NULL;
    for (size_t i = 0; !why && i < value->length; i++) {
        items[i] = value->items[i];
        if (i % stride == stride - 1)
            why = resolve(resolution, type->parts[0].type, &items[i]);
    }
    if (!why)
        *value =
            value_items(type->kind == COLUMN_MAP ? VALUE_MAP : VALUE_LIST, items, value->length);
    return why;
}

static enum value_type value_type_for(enum column_kind kind)
{
    static const enum value_type types[] = {
        [COLUMN_BOOL] = VALUE_BOOL,   [COLUMN_INT] = VALUE_INT,      [COLUMN_LONG] = VALUE_INT,
        [COLUMN_FLOAT] = VALUE_FLOAT, [COLUMN_DOUBLE] = VALUE_FLOAT, [COLUMN_STRING] = VALUE_STRING,
        [COLUMN_ENUM] = VALUE_STRING, [COLUMN_BYTES] = VALUE_BYTES,  [COLUMN_FIXED] = VALUE_BYTES,
        [COLUMN_LIST] = VALUE_LIST,   [COLUMN_MAP] = VALUE_MAP,      [COLUMN_RECORD] = VALUE_ROW,
        [COLUMN_UNKNOWN] = VALUE_NULL};
    return types[kind];
}

/* How well a branch suits a value: 2 for its own kind and a record's own fields, 1 for its kind. */
static int suitability(const struct column_type *branch, struct value value)
{
    if (value_type_for(branch->kind) != value.type)
        return 0;
    if (branch->kind != COLUMN_RECORD)
        return 2;
    for (size_t i = 0; i < value.length; i += 2) {
        size_t part = 0;
        while (part < branch->count &&
               !value_same(value_string(branch->parts[part].name), value.items[i]))
            part++;
        if (part == branch->count)
            return 1;
    }
    return 2 * branch->count == value.length ? 2 : 1;
}

static const char *resolve_union(struct resolution *resolution, const struct column_type *type,
                                 struct value *value)
{
    const char *first_why = NULL;
    for (int wanted = 2; wanted >= 0; wanted--) {
        for (size_t i = 0; i < type->count; i++) {
            const struct column_type *branch = type->parts[i].type;
            if (suitability(branch, *value) != wanted ||
                (branch->kind == COLUMN_NULL && value->type != VALUE_NULL))
                continue;
            const char *why = resolve(resolution, branch, value);
            if (!why)
                return NULL;
            first_why = first_why ? first_why : why;
        }
    }
    return first_why ? first_why : "only null is allowed";
}

/* Leaves the value as it is if it fails. */
static const char *resolve_kind(struct resolution *resolution, const struct column_type *type,
                                struct value *value)
{
    enum value_type wanted = value_type_for(type->kind);
    if (type->kind == COLUMN_UNION)
        return resolve_union(resolution, type, value);
    if (type->kind == COLUMN_RECORD && value_has_keys(*value))
        return resolve_record(resolution, type, value);
    if (type->kind == COLUMN_MAP ? value_has_keys(*value)
                                 : type->kind == COLUMN_LIST && value->type == VALUE_LIST)
        return resolve_items(resolution, type, value);
    if (wanted == VALUE_FLOAT && value->type == VALUE_INT)
        *value = value_float((double)value->integer);
    else if ((type->kind == COLUMN_BYTES && value->type == VALUE_STRING) ||
             (type->kind == COLUMN_STRING && value->type == VALUE_BYTES &&
              simd_is_utf8(value->text, value->length)))
        value->type = wanted;
    if (value->type == wanted)
        return NULL;
    return arena_printf(resolution->arena, "%s is not of the schema's type",
                        print_brief(resolution->arena, *value));
}

static const char *resolve(struct resolution *resolution, const struct column_type *type,
                           struct value *value)
{
    if (resolution->depth > 2 * VALUE_DEPTH_MAX || --resolution->steps_left < 0)
        return "it is too large, or nested too deeply";
    resolution->depth++;
    const char *why = resolve_kind(resolution, type, value);
    resolution->depth--;
    return why;
}

const char *avro_resolve(const struct avro_reader_schema *reader, struct value *value,
                         struct arena *arena)
{
    struct resolution resolution = {reader, arena, .steps_left = ROW_BYTES_MAX / sizeof *value};
    return resolve(&resolution, reader->type, value);
}

bool avro_reader_takes(const struct avro_reader_schema *reader, struct str name)
{
    const json_t *fields = fields_of(reader, reader->type);
    const struct value row[] = {value_string(name), NULL_VALUE};
    for (size_t i = 0; i < reader->type->count; i++) {
        if (find_field(value_items(VALUE_ROW, row, 2), i, value_string(reader->type->parts[i].name),
                       json_array_get(fields, i)))
            return true;
    }
    return false;
}
