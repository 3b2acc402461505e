#include "pipeline/transforms/kafka_settings.h"

#include <librdkafka/rdkafka.h>

#include "base/buffer.h"
#include "base/nearest.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

enum { TOPIC_BYTES_MAX = 249, BOTH = KAFKA_CONSUMER | KAFKA_PRODUCER };

enum treatment { PASSED, CHOSEN, STORED_FILE, JAAS, NOT_PASSED };

/* Among those left out are the ones that load plugins, run commands or open other files. */
static const struct allowed {
    const char *key;
    unsigned sides;
    enum treatment treatment;
    const char *renamed;        /* where librdkafka is given it under another name */
    const char *const *choices; /* for CHOSEN */
} allow_list[] = {
    {"security.protocol", BOTH, .treatment = PASSED},
    {"sasl.mechanism", BOTH, CHOSEN, .choices = KEYS("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")},
    {"sasl.mechanisms", BOTH, CHOSEN, .choices = KEYS("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")},
    {"sasl.username", BOTH, .treatment = PASSED},
    {"sasl.password", BOTH, .treatment = PASSED},
    {"sasl.jaas.config", BOTH, .treatment = JAAS},
    {"ssl.ca.location", BOTH, STORED_FILE, .renamed = "ssl.ca.pem"},
    {"ssl.certificate.location", BOTH, STORED_FILE, .renamed = "ssl.certificate.pem"},
    {"ssl.key.location", BOTH, STORED_FILE, .renamed = "ssl.key.pem"},
    {"ssl.ca.pem", BOTH, .treatment = PASSED},
    {"ssl.certificate.pem", BOTH, .treatment = PASSED},
    {"ssl.key.pem", BOTH, .treatment = PASSED},
    {"ssl.key.password", BOTH, .treatment = PASSED},
    {"ssl.endpoint.identification.algorithm", BOTH, .treatment = PASSED},
    {"client.id", BOTH, .treatment = PASSED},
    {"client.rack", BOTH, .treatment = PASSED},

    {"isolation.level", KAFKA_CONSUMER, .treatment = PASSED},
    {"check.crcs", KAFKA_CONSUMER, .treatment = PASSED},
    {"max.partition.fetch.bytes", KAFKA_CONSUMER, .treatment = PASSED},
    {"auto.offset.reset", KAFKA_CONSUMER, .treatment = NOT_PASSED},
    {"group.id", KAFKA_CONSUMER, .treatment = NOT_PASSED},
    {"enable.auto.commit", KAFKA_CONSUMER, .treatment = NOT_PASSED},

    {"acks", KAFKA_PRODUCER, CHOSEN, .choices = KEYS("all", "-1")},
    {"enable.idempotence", KAFKA_PRODUCER, .treatment = PASSED},
    {"compression.type", KAFKA_PRODUCER, .treatment = PASSED},
    {"linger.ms", KAFKA_PRODUCER, .treatment = PASSED},
    {"batch.size", KAFKA_PRODUCER, .treatment = PASSED},
    {"delivery.timeout.ms", KAFKA_PRODUCER, .treatment = PASSED},
    {"message.max.bytes", KAFKA_PRODUCER, .treatment = PASSED},
    {"max.request.size", KAFKA_PRODUCER, PASSED, .renamed = "message.max.bytes"},
};

static const struct allowed *find_allowed(struct context *context, const struct node *key,
                                          enum kafka_side side)
{
    struct nearest nearest = {.typed = key->text};
    for (size_t i = 0; i < COUNT_OF(allow_list); i++) {
        if (!(allow_list[i].sides & side))
            continue;
        if (strcmp(allow_list[i].key, key->text) == 0)
            return &allow_list[i];
        nearest_offer(&nearest, allow_list[i].key);
    }
    const char *advice = "docs/kafka.md lists those that are";
    if (starts_with(key->text, "ssl.") && strstr(key->text, "store."))
        advice = "give PEM files as ssl.ca.location, ssl.certificate.location and ssl.key.location";
    else if (nearest.best)
        advice = arena_printf(context->arena, "did you mean %s?", nearest.best);
    /* A key with more in it may be a `name=secret` that lacks its colon. */
    node_fail(context, key, "the Kafka property \"%.*s\" is not allowed; %s",
              (int)strspn(key->text, NAME_CHARACTERS), key->text, advice);
    return NULL;
}

static void add_property(struct context *context, struct kafka_settings *settings,
                         struct kafka_property property)
{
    *ARENA_APPEND(context->arena, settings->properties, settings->property_count) = property;
}

/* Takes `NAME="VALUE"`, with either kind of quote or none. Returns what follows it, or NULL. */
static const char *take_jaas_option(const char *at, struct str *name, struct buffer *value)
{
    *name = (struct str){at, strspn(at, NAME_CHARACTERS)};
    at += name->length + strspn(at + name->length, " ");
    if (*at++ != '=')
        return NULL;
    at += strspn(at, " ");
    bool quoted = *at == '"' || *at == '\'';
    const char *ends = !quoted ? " \t\n;" : *at++ == '"' ? "\"" : "'";
    for (; !strchr(ends, *at); at++) {
        at += *at == '\\' && at[1];
        buffer_add_byte(value, *at);
    }
    return !quoted ? at : *at ? at + 1 : NULL;
}

/* Java's way to give a user name and a password. */
static int parse_jaas(struct context *context, const struct node *jaas,
                      struct kafka_settings *settings)
{
    const char *at = strstr(jaas->text, "LoginModule");
    at = at ? strstr(at, "required") : NULL;
    at = at ? at + strlen("required") : NULL;
    size_t before = settings->property_count;
    while (at && !strchr(";", *(at += strspn(at, " \t\n")))) {
        struct str name;
        struct buffer *value = buffer_in(context->arena);
        at = take_jaas_option(at, &name, value);
        if (!str_is(name, "username") && !str_is(name, "password"))
            at = NULL;
        add_property(
            context, settings,
            (struct kafka_property){arena_printf(context->arena, "sasl.%.*s", STR_ARG(name)),
                                    .value = buffer_cstring(value)});
    }
    if (at && settings->property_count == before + 2)
        return 0;
    return node_fail(context, jaas,
                     "sasl.jaas.config must read `...LoginModule required username=\"...\" "
                     "password=\"...\";`");
}

/* librdkafka finds fault only with numbers and choices, and so never quotes a secret. */
static int check_value(struct context *context, const struct node *blame,
                       struct kafka_property property)
{
    char problem[256];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_res_t verdict =
        rd_kafka_conf_set(conf, property.name, property.value, problem, sizeof problem);
    rd_kafka_conf_destroy(conf);
    return verdict == RD_KAFKA_CONF_OK ? 0 : node_fail(context, blame, "%s", problem);
}

static int parse_property(struct builder *builder, const struct node *mapping, size_t index,
                          struct kafka_settings *settings)
{
    struct context *context = &builder->context;
    const struct node *value = mapping->items[index];
    const struct allowed *allowed = find_allowed(context, mapping->keys[index], settings->side);
    if (!allowed || node_expect(context, value, NODE_SCALAR, allowed->key) < 0)
        return -1;
    struct kafka_property property = {allowed->renamed ? allowed->renamed : allowed->key,
                                      value->text, allowed->treatment == STORED_FILE};
    int choice = 0;
    switch (allowed->treatment) {
    case NOT_PASSED:
        return 0;
    case JAAS:
        return parse_jaas(context, value, settings);
    case STORED_FILE:
        step_add_path(builder, value, false);
        break;
    case CHOSEN:
        if (node_choice(context, mapping, allowed->key, allowed->choices, &choice) < 0)
            return -1;
        property.value = allowed->choices[choice];
        break;
    case PASSED:
        if (!*property.value && ends_with(property.name, ".algorithm")) /* as Java says it */
            property.value = "none";
        if (check_value(context, value, property) < 0)
            return -1;
    }
    add_property(context, settings, property);
    return 0;
}

static bool consists_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

int kafka_parse_settings(struct builder *builder, const struct node *config, enum kafka_side side,
                         struct kafka_settings *settings)
{
    struct context *context = &builder->context;
    *settings = (struct kafka_settings){.side = side};
    if (!node_require(context, config, "bootstrap_servers") ||
        !node_require(context, config, "topic") ||
        node_text(context, config, "bootstrap_servers", &settings->servers) < 0 ||
        node_text(context, config, "topic", &settings->topic) < 0)
        return -1;
    if (!consists_of(settings->servers, NAME_CHARACTERS ":[], ") ||
        consists_of(settings->servers, ", "))
        return node_fail(context, node_get(config, "bootstrap_servers"),
                         "bootstrap_servers must read HOST:PORT, or several of those with commas");
    if (!consists_of(settings->topic, NAME_CHARACTERS) || strlen(settings->topic) > TOPIC_BYTES_MAX)
        return node_fail(context, node_get(config, "topic"),
                         "topic must be one name, of up to %d letters, digits and `._-`",
                         TOPIC_BYTES_MAX);

    const char *key = side == KAFKA_CONSUMER ? "consumer_config" : "producer_config_updates";
    const struct node *mapping = node_get(config, key);
    if (mapping && node_expect(context, mapping, NODE_MAPPING, key) < 0)
        return -1;
    for (size_t i = 0; mapping && i < mapping->count; i++) {
        if (parse_property(builder, mapping, i, settings) < 0)
            return -1;
    }
    return 0;
}
