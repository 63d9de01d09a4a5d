/* Writing a self-contained HTML page. */
#ifndef GPFIT_REPORT_PAGE_H
#define GPFIT_REPORT_PAGE_H

#include <stdio.h>

/* fprintf for markup. Every %s is escaped, so a name from a user's file can only ever be text. It takes
 * %s, %d, %zu, and %f, %e and %g with a precision. */
void html(FILE *page, const char *format, ...) __attribute__((format(printf, 2, 3)));

void page_begin(FILE *page, const char *title);
void page_end(FILE *page);

/* A heading, and a sentence on how to read what follows. */
void page_section(FILE *page, const char *heading, const char *guide, ...)
    __attribute__((format(printf, 3, 4)));

/* One headline figure, inside <dl class=facts>. */
void page_fact(FILE *page, const char *label, const char *value, ...) __attribute__((format(printf, 3, 4)));

/* A bar filled to `share`, from 0 to 1. */
void page_bar(FILE *page, double share);

/* A table cell that holds a number, or nothing for NaN. */
void page_number_cell(FILE *page, double value);

#endif
