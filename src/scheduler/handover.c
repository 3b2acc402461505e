#include "scheduler/handover.h"

#include "scheduler/job.h"

bool handover_must_wait(const struct stored_job *stored)
{
    return stored->handover.waits && stored->state != JOB_CANCELLING;
}

/* The database's clock decides whether the time is up. */
static void load_again(void *self)
{
    struct job *job = self;
    store_announce(job_transaction(job), job->id);
}

void handover_begin(struct job *job, const struct stored_job *stored)
{
    const char *missed = stored->handover.missed_state;
    alarm_init(&job->handover.drain_limit, load_again, job);
    handover_take_news(job, &stored->handover);
    if (missed && job->state != JOB_CANCELLING)
        ending_fail(job, arena_printf(&job->arena,
                                      "The job that this one was to update ended as %s before it "
                                      "could pass its state on. Launch this one without `update`.",
                                      missed));
}

void handover_take_news(struct job *job, const struct stored_handover *news)
{
    job->handover.heir = news->heir ? arena_strdup(&job->arena, news->heir) : NULL;
    job->handover.replaced = news->has_limit;
    if (job->keeper.stream)
        stream_hold(job->keeper.stream, news->heir != NULL);
    alarm_cancel(&job->handover.drain_limit);
    if (news->has_limit && news->left_ms > 0) {
        alarm_set(&job->handover.drain_limit, news->left_ms);
    } else if (news->has_limit) {
        store_cut_drain_short(job_transaction(job), job->id);
        store_announce_successors(job_transaction(job), job->id);
    }
}

void handover_advance(struct job *job)
{
    if (job->ending.begun || !job->keeper.stream || job->keeper.vetting ||
        !stream_is_held(job->keeper.stream))
        return;
    ending_succeed(job, JOB_UPDATED, NULL, 0);
    store_name_heir(job_transaction(job), job->id, job->handover.heir);
}

void handover_finish(struct job *job)
{
    if (job->ending.verdict == JOB_UPDATED)
        store_bequeath(job_transaction(job), job->id);
    store_announce_successors(job_transaction(job), job->id);
    store_announce_predecessor(job_transaction(job), job->id);
}
