/* librdkafka's mock cluster: one broker on a loopback port, served by threads of the test. */
#pragma once

#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

#include "support/scratch.h"

struct mock_kafka {
    rd_kafka_t *producer;
    rd_kafka_mock_cluster_t *cluster;
    const char *servers;
};

/* With one topic. It ends with the test. */
struct mock_kafka *mock_kafka_start(const char *topic, int partitions);
void mock_kafka_set_up(struct mock_kafka *kafka, bool up);

/* Either text may be NULL. Records are stored once `mock_kafka_flush` returns. */
void mock_kafka_send(struct mock_kafka *kafka, const char *topic, int partition, const char *key,
                     const char *value);
void mock_kafka_flush(struct mock_kafka *kafka);
/* Appends the marker that ends a transaction: an offset that holds no record. */
void mock_kafka_mark(struct mock_kafka *kafka, const char *topic, int partition);

/* What the group has committed, or a negative number. */
int64_t mock_kafka_committed(struct mock_kafka *kafka, const char *group, const char *topic,
                             int partition);

/* A topic's records as kcat prints them with that format. A null reads NULL. */
const char *mock_kafka_records(struct mock_kafka *kafka, const char *topic, const char *format);
