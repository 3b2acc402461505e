/* How much a drain reads: what each source knows of when it is first polled for the drain. */
#include <inttypes.h>

#include "scheduler/stream/parts.h"

enum { STALLS_THAT_END_A_DRAIN = 2 };

void drain_advance(struct stream *stream)
{
    bool reads = stream->setup.effects->drains_backlog(stream->setup.effects->self);
    /* Rows must not be joined to a table that could not be read. */
    for (struct lane *lane = stream->lanes; lane < stream->lanes + stream->lane_count; lane++)
        reads &= !(lane->stage->table && lane->source.drain == DRAIN_GIVEN_UP &&
                   !lane->source.exhausted);
    for (struct lane *lane = stream->lanes; lane < stream->lanes + stream->lane_count; lane++) {
        struct source *source = &lane->source;
        if (!lane->stage->reads_source || source_is_read(source))
            continue;
        if (!reads)
            source->drain = DRAIN_SKIPPED;
        else if (source->drain == DRAIN_NOT_BEGUN)
            source->poll_ms = 0;
        else if (lane->stage->unbounded && partitions_are_drained(&lane->partitions))
            source->drain = DRAIN_DONE;
    }
}

bool drain_has_read_enough(const struct stream *stream)
{
    for (size_t i = 0; i < stream->lane_count; i++) {
        if (stream->lanes[i].stage->reads_source && !source_is_read(&stream->lanes[i].source))
            return false;
    }
    return stream->draining;
}

void drain_take_stall(struct stream *stream, const struct stage *stage)
{
    if (!stream->draining || stream->stall.failures < STALLS_THAT_END_A_DRAIN)
        return;
    for (size_t i = 0; i < stream->lane_count; i++) {
        struct source *source = &stream->lanes[i].source;
        const struct work_result *slice = stream->epoch.turns[i].slice;
        /* If one source's slice is to blame, the others can still be read. */
        if (!slice || (stage->reads_source && stream->lanes[i].stage != stage))
            continue;
        source->drain = DRAIN_GIVEN_UP;
        if (source->schema.length == 0) /* workers have bound the pipeline to it */
            buffer_add_str(&source->schema, slice->probe.schema);
    }
}

void drain_tell_what_is_left(struct stream *stream)
{
    for (const struct lane *lane = stream->lanes; lane < stream->lanes + stream->lane_count;
         lane++) {
        const struct source *source = &lane->source;
        const char *name = lane->stage->root_name;
        enum importance importance =
            source->drain == DRAIN_GIVEN_UP ? IMPORTANCE_WARNING : IMPORTANCE_BASIC;
        if (!lane->stage->reads_source || source->exhausted)
            continue;
        if (source->backlog_rows > 0)
            stream_say(stream, importance,
                       "The drain leaves %" PRId64 " records of step \"%s\" unread.",
                       source->backlog_rows, name);
        else if (source->backlog_bytes > 0)
            stream_say(stream, importance,
                       "The drain leaves %" PRId64 " bytes of step \"%s\" unread.",
                       source->backlog_bytes, name);
        else if (source->drain != DRAIN_DONE)
            stream_say(stream, importance,
                       "The drain leaves unread whatever has come to step \"%s\" since the job "
                       "last looked.",
                       name);
    }
}
