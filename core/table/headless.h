/* Tables without a line of names: data.columns gives them, or they are listed above the rows, as in GSLIB. */
#ifndef GPFIT_CORE_HEADLESS_H
#define GPFIT_CORE_HEADLESS_H

#include "core/table/layout.h"

/* Each gives the layout its names, its split and the offset of its first row, whose line becomes the format's
 * header row. The first leaves both as they are unless the file has GSLIB's form. */
gpfit_status headless_try_gslib(table_layout *layout, gpfit_table_format *format, survey_start start,
                                gpfit_error *error);
gpfit_status headless_take_columns(table_layout *layout, gpfit_table_format *format, survey_start start,
                                   gpfit_error *error);

/* Whether the record at `start` names some of the format's columns, so that it is a header after all. */
gpfit_status headless_finds_names(bool *is_header, const gpfit_table_format *format, survey_start start,
                                  table_split split, gpfit_error *error);

#endif
