#include "scheduler/stream/watermarks.h"

#include "base/memory.h"

static struct partition *find_or_add(struct partitions *partitions, int64_t id)
{
    size_t low = 0;
    for (size_t high = partitions->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (partitions->items[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < partitions->count && partitions->items[low].id == id)
        return &partitions->items[low];
    partitions->items =
        must_realloc(partitions->items, (partitions->count + 1) * sizeof *partitions->items);
    struct partition *added = &partitions->items[low];
    memmove(added + 1, added, (partitions->count++ - low) * sizeof *added);
    *added = (struct partition){id, .committed = WATERMARK_START, .reached = WATERMARK_START};
    return added;
}

void partitions_take_poll(struct partitions *partitions, const struct epoch_result *poll,
                          int64_t now_ms)
{
    for (size_t i = 0; i < partitions->count; i++)
        partitions->items[i].unread = false;
    for (size_t i = 0; i < poll->partition_count; i++)
        find_or_add(partitions, poll->partitions[i].partition)->unread =
            poll->partitions[i].left > 0;
    if (poll->partition_count == 0)
        find_or_add(partitions, 0)->unread = poll->backlog_bytes > 0 || poll->backlog_rows > 0;
    for (size_t i = 0; i < partitions->count; i++) {
        if (partitions->items[i].active_ms == 0)
            partitions->items[i].active_ms = now_ms;
    }
}

void partitions_take_times(struct partitions *partitions, const struct epoch_result *run,
                           int64_t now_ms)
{
    for (size_t i = 0; i < run->time_count; i++) {
        struct partition *partition = find_or_add(partitions, run->times[i].partition);
        partition->reached = MAX(partition->reached, run->times[i].greatest);
        partition->active_ms = now_ms;
    }
}

void partitions_commit(struct partitions *partitions)
{
    for (size_t i = 0; i < partitions->count; i++)
        partitions->items[i].committed = partitions->items[i].reached;
}

void partitions_roll_back(struct partitions *partitions)
{
    for (size_t i = 0; i < partitions->count; i++)
        partitions->items[i].reached = partitions->items[i].committed;
}

void partitions_encode(const struct partitions *partitions, struct buffer *out)
{
    for (size_t i = 0; i < partitions->count; i++) {
        varint_add(out, partitions->items[i].id);
        varint_add(out, partitions->items[i].committed);
    }
}

void partitions_decode(struct partitions *partitions, struct str bytes)
{
    for (int64_t id, time; varint_take(&bytes, &id) && varint_take(&bytes, &time);) {
        struct partition *partition = find_or_add(partitions, id);
        partition->committed = partition->reached = time;
    }
}

void partitions_free(struct partitions *partitions)
{
    free(partitions->items);
}

struct front front_merge(struct front a, struct front b)
{
    if (a.state != b.state)
        return a.state > b.state ? a : b;
    return (struct front){a.state,
                          a.state == FRONT_IDLE ? MAX(a.time, b.time) : MIN(a.time, b.time)};
}

struct front partitions_front(const struct partitions *partitions, int64_t max_delay_us,
                              bool unknown, int64_t now_ms)
{
    if (partitions->count == 0)
        return (struct front){FRONT_ACTIVE, WATERMARK_START};
    struct front front = FRONT_OF_NOTHING;
    for (size_t i = 0; i < partitions->count; i++) {
        const struct partition *partition = &partitions->items[i];
        bool idle =
            !unknown && !partition->unread && now_ms - partition->active_ms >= IDLE_AFTER_MS;
        int64_t time;
        if (__builtin_sub_overflow(partition->reached, max_delay_us, &time))
            time = WATERMARK_START;
        front = front_merge(
            front, (struct front){idle ? FRONT_IDLE : FRONT_ACTIVE, MIN(time, WATERMARK_END - 1)});
    }
    return front;
}
