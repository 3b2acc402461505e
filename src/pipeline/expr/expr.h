/*
 * Native expressions. The engine only ever gives Python's answer or none: whatever would raise,
 * overflow or need a corner of Python that is not written here is declined, and that row goes to
 * a real Python.
 */
#pragma once

#include "row/batch.h"

/* NULL if the text is not Python that the engine covers. */
const struct expr *expr_compile_python(const char *text, struct schema *schema,
                                       struct arena *arena);

/* Beam's generic language, which is always native. Also gives the same meaning in Python. */
const struct expr *expr_compile_generic(const char *text, struct schema *schema,
                                        const char **python, struct arena *arena,
                                        struct error *err);

/* Whether any number that it gives is a float, whatever the row. */
bool expr_gives_float(const struct expr *expr);

/* What an expression gives for a row that it declines. */
#define DECLINED_VALUE ((struct value){.type = VALUE_TYPE_COUNT})

static inline bool value_is_declined(struct value value)
{
    return value.type == VALUE_TYPE_COUNT;
}

/* Sets `results[row]` for each of `rows`. They may borrow from the batch and from `arena`. */
void expr_evaluate(const struct expr *expr, const struct batch *batch, const uint32_t *rows,
                   size_t count, struct arena *arena, struct value *results);
