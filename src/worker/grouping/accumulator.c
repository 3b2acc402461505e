#include "worker/grouping/accumulator.h"

#include "row/print.h"

static double sum_as_real(struct accumulator sum)
{
    return value_real(sum.value) + (double)sum.count * 0x1p64;
}

/* Only damaged state holds counts that could overflow. */
static inline bool add_count(struct accumulator *accumulator, int64_t more)
{
    return !__builtin_add_overflow(accumulator->count, more, &accumulator->count);
}

/* Integers carry instead of overflowing, so the order in which they come cannot matter. */
static inline bool add_to_sum(struct accumulator *sum, struct accumulator more)
{
    if (!value_is_number(more.value))
        return false;
    if (sum->value.type == VALUE_FLOAT || more.value.type == VALUE_FLOAT) {
        *sum = (struct accumulator){value_float(sum_as_real(*sum) + sum_as_real(more)), 0};
        return true;
    }
    sum->value.type = VALUE_INT;
    if (__builtin_add_overflow(sum->value.integer, more.value.integer, &sum->value.integer) &&
        !add_count(sum, more.value.integer < 0 ? -1 : 1))
        return false;
    return add_count(sum, more.count);
}

static bool add_to_mean(struct accumulator *mean, struct accumulator more)
{
    struct accumulator sum = {mean->value, 0};
    if (!add_to_sum(&sum, (struct accumulator){more.value, 0}))
        return false;
    mean->value = sum.count ? value_float(sum_as_real(sum)) : sum.value;
    return add_count(mean, more.count);
}

static bool keep_extreme(struct accumulator *extreme, struct value value, enum order better,
                         struct arena *arena)
{
    enum order order = extreme->count ? value_order(value, extreme->value) : better;
    if (order == better)
        extreme->value = value_copy(value, arena);
    extreme->count = 1;
    return order != ORDER_UNDEFINED;
}

static bool append_all(struct accumulator *list, struct value more, struct arena *arena)
{
    if (more.type != VALUE_LIST || (size_t)list->value.length + more.length > INT32_MAX)
        return false;
    struct value *items = (struct value *)list->value.items;
    size_t count = list->value.length;
    for (size_t i = 0; i < more.length; i++) {
        struct value copy = value_copy(more.items[i], arena);
        *ARENA_APPEND(arena, items, count) = copy;
    }
    list->value = value_items(VALUE_LIST, items, count);
    return true;
}

bool accumulator_merge(enum aggregate_fn fn, struct accumulator *accumulator,
                       struct accumulator other, struct arena *arena)
{
    switch (fn) {
    case AGGREGATE_SUM:
        return add_to_sum(accumulator, other);
    case AGGREGATE_MEAN:
        return add_to_mean(accumulator, other);
    case AGGREGATE_MIN:
        return keep_extreme(accumulator, other.value, ORDER_LESS, arena);
    case AGGREGATE_MAX:
        return keep_extreme(accumulator, other.value, ORDER_GREATER, arena);
    case AGGREGATE_GROUP: /* one side of a join may have seen nothing */
        return other.value.type == VALUE_NULL || append_all(accumulator, other.value, arena);
    case AGGREGATE_CONCAT:
        return append_all(accumulator, other.value, arena);
    default:
        return add_count(accumulator, other.count);
    }
}

static bool add(enum aggregate_fn fn, struct accumulator *accumulator, struct value value,
                struct arena *arena)
{
    struct accumulator one = {value, fn != AGGREGATE_SUM};
    if (fn == AGGREGATE_ANY || fn == AGGREGATE_ALL) /* they count the values that decide them */
        one.count = value_truthy(value) == (fn == AGGREGATE_ANY);
    else if (fn == AGGREGATE_GROUP)
        one.value = value_items(VALUE_LIST, &value, 1);
    return accumulator_merge(fn, accumulator, one, arena);
}

size_t accumulators_add(enum aggregate_fn fn, struct accumulator *const *accumulators,
                        const struct value *values, size_t count, struct arena *arena)
{
    size_t i = 0;
    for (; fn == AGGREGATE_COUNT && i < count; i++) /* the commonest two get loops of their own */
        accumulators[i]->count++;
    while (fn == AGGREGATE_SUM && i < count &&
           add_to_sum(accumulators[i], (struct accumulator){values[i], 0}))
        i++;
    while (i < count && add(fn, accumulators[i], values[i], arena))
        i++;
    return i;
}

const char *accumulator_complaint(enum aggregate_fn fn, const struct accumulator *accumulator,
                                  struct value value, struct arena *arena)
{
    const char *shown = print_brief(arena, value);
    bool null = value.type == VALUE_NULL || (accumulator->count && !accumulator->value.type);
    const char *hint = null ? "; nulls are not skipped, so filter them out first" : "";
    if (fn == AGGREGATE_MIN || fn == AGGREGATE_MAX)
        return arena_printf(arena, "cannot compare %s with %s%s", shown,
                            print_brief(arena, accumulator->value), hint);
    return arena_printf(arena, "cannot add the %s %s to a %s%s", value_type_name(value.type), shown,
                        fn == AGGREGATE_SUM || fn == AGGREGATE_MEAN ? "sum" : "list", hint);
}

bool accumulator_result(enum aggregate_fn fn, const struct accumulator *accumulator,
                        struct value *result)
{
    if (fn == AGGREGATE_MEAN)
        *result = value_float(value_real(accumulator->value) / (double)accumulator->count);
    else if (fn == AGGREGATE_COUNT)
        *result = value_int(accumulator->count);
    else if (fn == AGGREGATE_ANY || fn == AGGREGATE_ALL)
        *result = value_bool((accumulator->count > 0) == (fn == AGGREGATE_ANY));
    else
        *result = accumulator->value;
    return fn != AGGREGATE_SUM || accumulator->count == 0;
}

double accumulator_sum_as_real(const struct accumulator *sum)
{
    return sum_as_real(*sum);
}

const char *accumulator_sum_as_text(const struct accumulator *sum, struct arena *arena)
{
    __uint128_t bits =
        ((__uint128_t)sum->count << 64) + (__uint128_t)(__int128_t)sum->value.integer;
    bool negative = bits >> 127;
    char text[sizeof "-340282366920938463463374607431768211456"] = "", *at = text + sizeof text - 1;
    for (__uint128_t rest = negative ? -bits : bits; rest || !*at; rest /= 10)
        *--at = (char)('0' + rest % 10);
    return arena_printf(arena, "%s%s", negative ? "-" : "", at);
}
