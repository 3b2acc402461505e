#include "worker/formats/csv_file.h"

enum { GUESSES_MAX = 100, ROWS_TRIED = 8 };

int csv_file_take(struct csv_file *file)
{
    struct input *input = file->input;
    for (;;) {
        if (input->ended && input->unread.length == 0)
            return 0;
        file->outcome = csv_scan(file->dialect, input->unread, input->ended, &file->row);
        if (file->outcome != SCAN_MORE)
            break;
        if (input_extend(input) < 0)
            return -1;
    }
    if (file->outcome == SCAN_UNCLOSED)
        return input_fail(input, "a quote in this row is never closed");
    file->origin = input->line;
    input->line += file->row.lines;
    input_take(input, file->row.length);
    return 1;
}

static const char *delimiter_cure(char delimiter)
{
    return delimiter == ';'    ? "`delimiter: \";\"`"
           : delimiter == '\t' ? "`delimiter: \"\\t\"`"
           : delimiter == '|'  ? "`delimiter: \"|\"`"
                               : NULL;
}

/* Empty cells past the last column hold nothing to lose. */
static size_t filled_count(const struct csv_row *row)
{
    size_t count = row->count;
    while (count > 0 && count < CSV_CELLS_MAX && row->cells[count - 1].length == 0)
        count--;
    return count;
}

inline const char *csv_file_complaint(const struct csv_file *file, struct arena *arena)
{
    const struct csv_row *row = &file->row;
    if (file->outcome == SCAN_STRAY_TEXT && delimiter_cure(row->stray))
        return arena_printf(arena, "the cells seem to have another separator; give %s",
                            delimiter_cure(row->stray));
    if (file->outcome == SCAN_STRAY_TEXT)
        return "text follows a closing quote; a quote inside quotes must be doubled";
    bool too_long = file->header->count && row->count > file->header->count &&
                    filled_count(row) > file->header->count;
    if (too_long && file->spaced)
        return "the row has more cells than the header; if spaces stand before its quotes, give "
               "`skipinitialspace: true`";
    if (too_long)
        return arena_printf(arena,
                            "the row has %zu cells, but the header in line %lld has %zu; quote "
                            "cells that hold the `delimiter`, or if a title stands above the "
                            "header, give `skiprows`",
                            filled_count(row), (long long)file->header_line + 1,
                            file->header->count);
    return input_complaint(file->input, row->text);
}

/* As Beam names them: "Unnamed: 2", and "a.1" for the second "a". */
static void add_column(struct csv_file *file, struct str given)
{
    struct arena *arena = file->reader->arena;
    if (given.length == 0)
        given = str_of(arena_printf(arena, "Unnamed: %zu", file->header->count));
    struct str name = given;
    for (int n = 1; schema_find(file->header, name) >= 0; n++)
        name = str_of(arena_printf(arena, "%.*s.%d", STR_ARG(given), n));
    schema_add(file->header, name, VALUE_NULL);
}

/* Commas in the header prove nothing: a file cut by semicolons has them unquoted. */
static const char *other_separator_cure(const struct csv_row *header)
{
    for (const struct cell *cell = header->cells; cell < header->cells + header->count; cell++) {
        for (size_t i = 0; !cell->quoted && i < cell->length; i++) {
            if (delimiter_cure(cell->data[i]) && (header->count == 1 || cell->data[i] != '|'))
                return delimiter_cure(cell->data[i]);
        }
    }
    return NULL;
}

static const char *doubt_about_header(const struct csv_file *file)
{
    const struct csv_row *row = &file->row;
    struct arena *arena = file->reader->arena;
    if (row->count > SCHEMA_FIELDS_MAX)
        return arena_printf(arena, "the header has more than %d columns", SCHEMA_FIELDS_MAX);
    if (memchr(row->text.data, '\0', row->text.length))
        return "the header holds NUL bytes; give the file's `encoding`";
    if (str_starts_with(row->text, str_of("sep=")) && row->text.length == 5)
        return "this line only names the separator; give it as `delimiter`, and `skiprows: 1`";
    if (!file->dialect->skiprows_given && row->count > 1 && filled_count(row) <= 1)
        return "this looks like a title and not the header; give `skiprows` for the lines above "
               "the header, or `skiprows: 0` if it is the header";
    const char *cure = file->dialect->delimiter_given ? NULL : other_separator_cure(row);
    if (cure)
        return arena_printf(arena,
                            "the header seems to have another separator; give %s, or "
                            "`delimiter: \",\"` if it has not",
                            cure);
    return NULL;
}

static int read_header(struct csv_file *file)
{
    int rc = 0;
    while ((rc = csv_file_take(file)) > 0 && file->outcome == SCAN_BLANK)
        continue;
    if (rc <= 0)
        return rc;
    file->header_line = file->origin;
    const char *complaint = csv_file_complaint(file, file->reader->arena);
    if (complaint || (complaint = doubt_about_header(file))) {
        file->input->line = file->origin;
        return input_fail(file->input, "%s", complaint);
    }
    file->spaced = file->row.count > 1;
    for (size_t i = 0; i < file->row.count; i++) {
        struct cell cell = file->row.cells[i];
        struct str name = csv_cell_text(file->dialect, cell, file->reader->arena);
        add_column(file, cell.quoted ? name : str_trim(name));
        file->spaced &= i == 0 || (!cell.quoted && str_starts_with(name, str_of(" ")));
    }
    return 0;
}

int csv_file_open(struct csv_file *file, struct file_reader *reader)
{
    const struct csv_dialect *dialect = &reader->config->csv;
    *file = (struct csv_file){
        .reader = reader,
        .dialect = dialect,
        .input = input_open(reader, 0),
        .header = schema_create(reader->arena),
        .row.cells = arena_alloc(reader->arena, CSV_CELLS_MAX * sizeof(struct cell)),
    };
    int rc = input_check_start(file->input, false);
    for (int64_t i = 0; rc >= 0 && i < dialect->skiprows; i++) {
        if ((rc = csv_file_take(file)) == 0)
            break;
    }
    for (size_t i = 0; i < dialect->names->count; i++)
        add_column(file, str_of(dialect->names->items[i]->text));
    return rc < 0 ? -1 : dialect->names->count ? 0 : read_header(file);
}

/* From inside quotes, the next rows would hardly all have the header's width. */
static bool looks_like_rows(struct csv_file *file, struct str text)
{
    for (int i = 0; i < ROWS_TRIED && text.length; i++) {
        enum scan_outcome outcome = csv_scan(file->dialect, text, file->input->ended, &file->row);
        if (outcome == SCAN_MORE)
            return i > 0;
        if (outcome != SCAN_BLANK &&
            (outcome != SCAN_ROW || file->row.count != file->header->count))
            return false;
        text = str_slice(text, file->row.length, text.length);
    }
    return true;
}

static void guess_first_row(struct csv_file *file)
{
    struct input *input = file->input;
    struct str rest = input->unread;
    for (int lines = 0; lines < GUESSES_MAX && rest.length; lines++) {
        if (looks_like_rows(file, rest)) {
            input->unread = rest;
            input->line += lines;
            return;
        }
        size_t length = (size_t)((const char *)rawmemchr(rest.data, '\n') - rest.data);
        rest = str_slice(rest, MIN(length + 1, rest.length), rest.length);
    }
}

int csv_file_seek(struct csv_file *file)
{
    struct file_reader *reader = file->reader;
    if (reader->start <= input_offset(file->input))
        return 0;
    if (reader->first != POSITION_UNKNOWN) {
        file->input = input_open_at_line(reader, reader->first);
        return 0;
    }
    reader->guessed = true;
    if (!(file->input = input_open_at_line(reader, reader->start)))
        return -1;
    guess_first_row(file);
    reader->first = input_offset(file->input);
    return 0;
}
