/* A step's connection to a user's PostgreSQL. Every wait ends once the work item is abandoned. */
#pragma once

#include <libpq-fe.h>

#include "pipeline/transforms/postgres_settings.h"
#include "worker/operator.h"

struct postgres_session {
    PGconn *connection; /* non-blocking */
    struct op *op;      /* takes the errors */
    bool refused_a_row; /* the last error lies in the values of some row */
};

/*
 * Closed with the bundle, which cancels what still runs and rolls back what is not committed.
 * Values travel as UTF-8, with ISO dates in UTC, exact floats and hexadecimal bytea.
 */
struct postgres_session *postgres_open(struct op *op, const struct postgres_settings *settings,
                                       bool read_only);
/* Closed with `arena` instead. A later item that uses it must first set its `op`. */
struct postgres_session *postgres_open_in(struct arena *arena, struct op *op,
                                          const struct postgres_settings *settings, bool read_only);

/* Takes what a PQsend or PQput function returned, and waits until all of it has gone out. */
int postgres_flush(struct postgres_session *session, int sent);
/* The next result, which the caller clears. Returns 1, 0 after the last, or -1 for an error. */
int postgres_next(struct postgres_session *session, PGresult **result);
/* After an error from the server: reads up to the last result, so that another statement can go. */
int postgres_skip_results(struct postgres_session *session);
/* Flushes, and reads results up to the last, or the start of a COPY. The caller clears that one. */
PGresult *postgres_collect(struct postgres_session *session, int sent);
/* The same, for a result that holds nothing of use. */
int postgres_await(struct postgres_session *session, int sent);
/* A statement with text parameters. The result lasts as long as the bundle. */
const PGresult *postgres_query(struct postgres_session *session, const char *sql, int count,
                               const char *const *parameters);
/* Runs one statement, with text parameters, for its effect. */
int postgres_execute(struct postgres_session *session, const char *sql, int count,
                     const char *const *parameters);
