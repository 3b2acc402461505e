/*
 * Where one job makes way for another: an update in place, or stop-and-replace. The successor stays
 * in the database alone until its predecessor announces it, so it loads whatever it has inherited.
 */
#pragma once

#include "base/alarm.h"
#include "store/progress.h"

struct job;

struct handover {
    const char *heir; /* the update that waits for this job's state, or NULL */
    bool replaced;    /* a stop-and-replace reads on from where this job stops */
    struct alarm drain_limit;
};

/* Whether a job that was loaded must be left until it is announced again. */
bool handover_must_wait(const struct stored_job *stored);

void handover_begin(struct job *job, const struct stored_job *stored);
/* Takes what a later load says of the job's successor. */
void handover_take_news(struct job *job, const struct stored_handover *news);
/* Ends the job as JOB_UPDATED, once it has an heir and stands between two epochs. */
void handover_advance(struct job *job);
/* Goes in the transaction that ends the job, before its state is dropped. */
void handover_finish(struct job *job);
