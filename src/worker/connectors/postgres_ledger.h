/*
 * What makes a delivery to PostgreSQL happen once. The transaction that copies a lane's rows also
 * raises that lane's epoch in a ledger beside the table. A repeated or stale attempt waits on the
 * ledger's row, finds the epoch already reached, and leaves the lane out.
 *
 * That attempt must still give the rows that the table refused. So they are noted in a temp file
 * before the commit, under the time that the ledger has for the transaction.
 */
#pragma once

#include "worker/connectors/postgres_session.h"
#include "worker/connectors/staging.h"

/* Makes the ledger if there is none. Gives its name, from `arena`. */
const char *ledger_find(struct postgres_session *session, const char *table, struct arena *arena);
/* Inside the transaction: marks the lanes that another attempt has delivered as skipped. */
int ledger_claim(struct postgres_session *session, const char *ledger, struct staged *staged);
/* Just before its commit: saves this attempt's refusals, and loads those of the skipped lanes. */
int ledger_share_refusals(struct postgres_session *session, const char *ledger,
                          struct staged *staged);
