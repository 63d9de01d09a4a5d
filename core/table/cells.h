/* How a table is stored, for the files of this folder alone. */
#ifndef GPFIT_CORE_CELLS_H
#define GPFIT_CORE_CELLS_H

#include "core/table/table.h"

/* Bytes that grow at their end, always followed by a NUL once there are any. */
typedef struct {
    char *bytes;
    size_t length, capacity;
} byte_buffer;

/* Makes room for `extra` more bytes and the NUL. */
bool byte_buffer_reserve(byte_buffer *buffer, size_t extra);
bool byte_buffer_add(byte_buffer *buffer, const char *bytes, size_t length);

typedef struct {
    double value;
    uint64_t text : 56; /* an offset into the table's text; 0 for none, as in a number from an array */
    uint64_t kind : 6;  /* a gpfit_cell_kind */
    uint64_t is_date : 1;
    uint64_t is_period : 1; /* a date that is a quarter or a week */
} table_cell;

/* What the cells that can be read in only one way say about the others. */
enum {
    CLUE_DECIMAL_POINT = 1,
    CLUE_DECIMAL_COMMA = 2,
    CLUE_GROUPING_COMMA = 4,
    CLUE_GROUPING_POINT = 8,
    CLUE_DAY_FIRST = 16,
    CLUE_MONTH_FIRST = 32,
    CLUE_POINT_STYLE = CLUE_DECIMAL_POINT | CLUE_GROUPING_COMMA,
    CLUE_COMMA_STYLE = CLUE_DECIMAL_COMMA | CLUE_GROUPING_POINT
};

/* Which spaces end a cell, in a table that is split by them. A tab always does. */
typedef enum {
    SPACES_ANY,
    SPACES_BUT_DATES, /* not those inside a date or time */
    SPACES_TWO,       /* only two or more, as in aligned columns */
    SPACES_BUT_WORDS, /* not a single one between two words, or inside a date */
    SPACES_EACH       /* and two enclose an empty cell, as a CSV writer leaves one */
} space_rule;

/* The places, counted in characters, at which the lines of an aligned table are cut. */
typedef struct {
    bool counts_width;   /* as a terminal does: some characters take two places, and accents none */
    bool has_quoted_end; /* columns of quoted cells follow the aligned ones */
    size_t count, cuts[];
} table_ruler;

static inline size_t table_ruler_size(size_t cuts) {
    return sizeof(table_ruler) + cuts * sizeof(size_t);
}

typedef struct {
    char separator;
    bool has_spaced_header; /* after its '# ', spaces set the names apart, whatever splits the rows */
    space_rule spaces;
    const table_ruler *ruler; /* if there is one, `spaces` is for the lines that it does not fit */
    /* Where rows begin with labels, a lone # is one if its line has so many cells, and values among them. */
    size_t hash_row_cells, hash_row_values;
} table_split;

/* Another way in which a file could be read, and give other values under the same names. */
typedef enum {
    DOUBT_NONE,
    DOUBT_ROW_NAMES,  /* the column that lacks a name may not be the first */
    DOUBT_SPLIT_NAME, /* the first column may be row names, and two names in the header one */
    DOUBT_ALIGNMENT   /* the lines may be aligned, with spaces in both names and cells */
} table_doubt;

typedef struct {
    size_t name; /* an offset into the table's text */
    gpfit_column_kind kind;
    unsigned clues;
    table_cell *cells; /* [row_capacity] */
} table_column;

struct gpfit_table {
    byte_buffer text; /* begins with an empty string, and then the table's name */
    table_column *columns;
    size_t *lines;   /* [row_capacity] */
    json_t *by_name; /* each column's index; null for a name that several have */
    size_t column_count, column_capacity, row_count, row_capacity;
    gpfit_table_format format; /* as given, but with the separator and header row that were found */
    char decimal;              /* the mark that the file uses */
    table_split split;         /* its ruler is the table's own */
    bool has_spaced_header;
    bool has_row_names; /* in its file, the header has no cell for the first column */
    bool lacks_header;  /* its file has no line of names, and the header row is the first of its rows */
    table_doubt doubt;  /* only the table that has the first rows of the file holds it */
    size_t comments, first_comment; /* how many lines among its rows were skipped as such, and the first */
};

static inline table_split table_split_of(const gpfit_table *table) {
    table_split split = table->split;
    split.separator = table->format.separator;
    return split;
}

static inline const char *cell_text(const gpfit_table *table, const table_cell *cell) {
    return table->text.bytes + cell->text;
}

/* An error if so many bytes are more than the machine can spare. */
gpfit_status table_check_memory(double bytes, gpfit_error *error);

/* Copies text into the table, and gives its offset. */
gpfit_status table_store_text(gpfit_table *table, const char *text, size_t *offset, gpfit_error *error);

/* Adds a column of empty cells; its name need not be unique. */
gpfit_status table_add_column(gpfit_table *table, const char *name, gpfit_error *error);

/* Makes room for that many rows in all; their cells are not set. */
gpfit_status table_reserve_rows(gpfit_table *table, size_t rows, gpfit_error *error);

/* Gives a cell its text, and leaves its kind to table_type_columns. */
gpfit_status table_set_text(gpfit_table *table, size_t row, size_t column, const char *text,
                            gpfit_error *error);

/* Works out the kinds and values of the cells, and then the kinds of the columns, from `first` on. */
void table_type_columns(gpfit_table *table, size_t first);

/* Gives an ambiguous cell its value, if the clues of its column and of the whole table settle it. */
void table_settle_cell(const gpfit_table *table, unsigned column_clues, unsigned table_clues,
                       table_cell *cell);

/* A column's kind, from its typed cells: mostly that of the majority. */
gpfit_column_kind table_column_majority(const gpfit_table *table, size_t column);

/* An error if the last row holds the totals or means of the others. */
gpfit_status table_refuse_summary_row(const gpfit_table *table, gpfit_error *error);

/* Sets the kind and value of a cell whose text is no number or date. */
void cell_type_word(table_cell *cell, const char *text);

/* Whether `text` has the form of a number, a date, a missing value or a failed trial. Quarters and weeks do
 * not count, since they are as often the names of columns. */
bool text_is_value(const char *text);

#endif
