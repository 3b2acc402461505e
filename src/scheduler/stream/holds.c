#include "scheduler/stream/holds.h"

struct known_input known_input_less(struct known_input known, const struct partition_poll *poll)
{
    /* Input that came later may have been read first, so the amount alone does not tell. */
    bool passed = poll->left == 0 || poll->left_from > known.until;
    return (struct known_input){MAX(MIN(known.left - poll->taken, poll->left), 0),
                                passed ? 0 : known.until};
}

bool known_input_is_read(struct known_input known)
{
    return known.left == 0 && known.until == 0;
}

static void add(struct holds *holds, struct hold hold)
{
    const struct hold *last = holds->count ? &holds->items[holds->count - 1] : NULL;
    if (hold.time <= (last ? last->time : holds->released))
        return;
    bool waits_alike =
        last && last->input.left == hold.input.left && last->input.until == hold.input.until;
    /* To merge a hold into a later one only delays it. */
    holds->count -= waits_alike || holds->count == HOLDS_MAX;
    holds->items[holds->count++] = hold;
}

void holds_advance(struct holds *holds, const struct partition_poll *poll, int64_t time)
{
    int kept = 0;
    for (int i = 0; i < holds->count; i++) {
        struct hold hold = holds->items[i];
        hold.input = known_input_less(hold.input, poll);
        if (kept == 0 && known_input_is_read(hold.input))
            holds->released = hold.time;
        else
            holds->items[kept++] = hold;
    }
    holds->count = kept;
    if (poll->left == 0)
        holds->released = MAX(holds->released, time);
    else
        add(holds, (struct hold){time, known_input_after(poll)});
}
