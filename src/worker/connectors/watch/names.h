/* What a file's name says about it. No I/O. */
#pragma once

#include "base/arena.h"

/*
 * Whether a file that matches the pattern has a name, or lies in a folder, that tools use for
 * unfinished or private files, and that the pattern does not ask for.
 */
bool name_is_temporary(const char *pattern, const char *url);

/*
 * The URL that log rotation or compression would have given this one to: `app.log` for
 * `app.log.1`, `app.log-20260101.gz`, `app-1.log` or `app.log.gz`. Otherwise NULL.
 */
const char *name_before_rotation(const char *url, struct arena *arena);
