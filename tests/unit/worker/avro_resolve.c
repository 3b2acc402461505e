#include "worker/formats/avro_resolve.h"

#include "pipeline/node.h"
#include "row/print.h"
#include "support/json_text.h"
#include "support/scratch.h"

/* The field `f`, as a record with that definition of it reads the row; or why it cannot. */
static const char *resolved(const char *definition, const char *row)
{
    struct arena *arena = scratch_arena();
    struct error err;
    const struct avro_reader_schema *reader = avro_reader_schema_parse(
        requote(scratch_printf("{'type': 'record', 'name': 'R', 'fields': [{'name': 'f', %s}]}",
                               definition)),
        arena, &err);
    cr_assert(reader, "%s", err.message);
    struct value value = node_value(yaml_parse(str_of(row), arena, &err), arena);
    const char *why = avro_resolve(reader, &value, arena);
    if (why)
        return why;
    struct buffer *text = buffer_in(arena);
    cr_assert_eq(value.length, 2);
    print_repr(text, value.items[1]);
    return buffer_cstring(text);
}

Test(avro_resolve, fields_are_found_by_name_alias_or_default_and_promoted)
{
    static const char *const cases[][3] = {
        {"'type': 'double'", "{other: 1, f: 2}", "2.0"},
        {"'type': 'long', 'aliases': ['a', 'b'], 'default': 0", "{b: 2}", "2"},
        {"'type': ['double', 'long']", "{f: 2}", "2"},
        {"'type': ['null', 'bytes']", "{f: ab}", "b'ab'"},
        {"'type': ['null', 'string']", "{}", "None"},
        {"'type': ['string', 'null'], 'default': 'x'", "{f: null}", "None"},
        {"'type': 'bytes', 'default': '\\u00ff\\u0001'", "{}", "b'\\xff\\x01'"},
        {"'type': {'type': 'map', 'values': 'float'}, 'default': {'k': 1}", "{}", "{'k': 1.0}"},
        {"'type': {'type': 'array', 'items': 'double'}", "{f: [1, 2.5]}", "[1.0, 2.5]"},
        {"'type': 'long'", "{}", "field f: it is missing, and has no default"},
        {"'type': 'long'", "{f: 1.5}", "field f: 1.5 is not of the schema's type"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_assert_str_eq(resolved(cases[i][0], cases[i][1]), cases[i][2]);
}

Test(avro_resolve, a_default_that_contains_itself_is_refused)
{
    ASSERT_CONTAINS(resolved("'type': 'R', 'default': {}", "{}"), "field f: field f: ");
}
