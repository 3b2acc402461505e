#include "pipeline/transforms/kafka_avro.h"

#include <avro.h>
#include <curl/curl.h>
#include <jansson.h>
#include <pthread.h>

#include "base/address.h"
#include "row/print.h"

/* VALUE_NULL where only the values can tell. */
static enum value_type expected_type(const json_t *type)
{
    static const struct {
        const char *name;
        enum value_type type;
    } types[] = {{"boolean", VALUE_BOOL}, {"int", VALUE_INT},      {"long", VALUE_INT},
                 {"float", VALUE_FLOAT},  {"double", VALUE_FLOAT}, {"string", VALUE_STRING},
                 {"enum", VALUE_STRING},  {"bytes", VALUE_BYTES},  {"fixed", VALUE_BYTES}};
    for (size_t i = 0; json_array_size(type) == 2 && i < 2; i++) {
        const char *branch = json_string_value(json_array_get(type, i));
        if (branch && strcmp(branch, "null") == 0)
            return expected_type(json_array_get(type, 1 - i));
    }
    const char *name =
        json_string_value(json_is_object(type) ? json_object_get(type, "type") : type);
    for (size_t i = 0; name && i < COUNT_OF(types); i++) {
        if (strcmp(name, types[i].name) == 0)
            return types[i].type;
    }
    return VALUE_NULL;
}

bool kafka_add_avro_fields(struct schema *schema, const char *avro_schema)
{
    json_t *record = json_loads(avro_schema, 0, NULL), *field;
    const json_t *fields = json_object_get(record, "fields");
    bool sound = json_array_size(fields) > 0 && json_array_size(fields) <= SCHEMA_FIELDS_MAX;
    size_t i;
    json_array_foreach (fields, i, field) {
        const char *name = json_string_value(json_object_get(field, "name"));
        sound = sound && name && schema_find(schema, str_of(name)) < 0;
        if (sound)
            schema_add(schema, str_of(name), expected_type(json_object_get(field, "type")));
    }
    json_decref(record);
    return sound;
}

static int check_schema(struct context *context, const struct node *blame, const char *text)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* libavro has one error text */
    avro_schema_t parsed = NULL;
    int rc = 0;
    pthread_mutex_lock(&lock);
    if (avro_schema_from_json_length(text, strlen(text), &parsed) == 0)
        avro_schema_decref(parsed);
    else
        rc = node_fail(context, blame, "the Avro schema is not valid: %s", avro_strerror());
    pthread_mutex_unlock(&lock);
    if (rc == 0 && !kafka_add_avro_fields(schema_create(context->arena), text))
        return node_fail(context, blame,
                         "the Avro schema must be a record with 1 to %d fields of distinct names",
                         SCHEMA_FIELDS_MAX);
    return rc;
}

/* The URL may hold a password, and so is not quoted. A host's name is checked when it is resolved.
 */
static int check_registry_url(struct context *context, const struct node *blame, const char *text)
{
    CURLU *url = curl_url();
    char *host = NULL;
    struct address address;
    struct error not_an_address;
    int rc = 0;
    if (!(starts_with(text, "http://") || starts_with(text, "https://")) ||
        curl_url_set(url, CURLUPART_URL, text, 0) || curl_url_get(url, CURLUPART_HOST, &host, 0))
        rc = node_fail(context, blame, "the schema registry needs one http:// or https:// URL");
    else if (address_parse(arena_printf(context->arena, "%s:80", host), &address,
                           &not_an_address) == 0 &&
             address_is_link_local(&address.any))
        rc = node_fail(context, blame,
                       "the schema registry has a link-local address, which is not allowed");
    curl_free(host);
    curl_url_cleanup(url);
    return rc;
}

int kafka_parse_avro(struct context *context, const struct node *config, struct kafka_config *kafka)
{
    const struct node *schema = node_get(config, "schema");
    bool reads = kafka->settings.side == KAFKA_CONSUMER;
    kafka->registry_url = kafka_property_or(&kafka->settings, "schema.registry.url", NULL);
    if (node_text(context, config, "confluent_schema_registry_url", &kafka->registry_url) < 0 ||
        node_text(context, config, "confluent_schema_registry_subject", &kafka->subject) < 0)
        return -1;
    if (!reads && kafka->registry_url)
        return node_fail(context, config,
                         "Avro is written without a schema registry's framing, so remove "
                         "schema.registry.url");
    if (kafka->registry_url && check_registry_url(context, config, kafka->registry_url) < 0)
        return -1;
    if (kafka->subject && !kafka->registry_url)
        return node_fail(context, config,
                         "confluent_schema_registry_subject needs confluent_schema_registry_url");
    if (!kafka->subject)
        kafka->subject = arena_printf(context->arena, "%s-value", kafka->settings.topics[0]);
    if (!schema)
        return kafka->registry_url ? 0
                                   : node_fail(context, config, "the format AVRO needs schema%s",
                                               reads ? " or confluent_schema_registry_url" : "");

    struct buffer *text = buffer_in(context->arena);
    if (schema->kind == NODE_SCALAR)
        buffer_add_text(text, schema->text);
    else
        print_json(text, node_value(schema, context->arena), JSON_FOR_PROGRAMS);
    kafka->avro_schema = buffer_cstring(text);
    return check_schema(context, schema, kafka->avro_schema);
}
