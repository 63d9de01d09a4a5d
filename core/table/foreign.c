#include "core/table/foreign.h"

#include <string.h>

/* Signatures are long enough that no header begins with one: a column may be named PAR1. */
typedef struct {
    size_t offset, length;
    const char *signature;
    const char *member; /* of a zip archive: a part of a name in it, or NULL */
    const char *kind, *remedy;
} foreign_kind;

#define AT(offset, signature) offset, sizeof(signature) - 1, signature
#define IN_ZIP AT(0, "PK\3\4")
#define SAVE_SHEET "save the sheet as CSV, or run: libreoffice --headless --convert-to csv FILE"
#define WITH_PANDAS(read) "convert it in Python: pandas." read ".to_csv('table.csv', index=False)"
#define WITH_NUMPY(array)                                                                                    \
    "convert it in Python, with a name for each column: numpy.savetxt('table.txt', " array ", header='a b "  \
    "y')"
#define WITH_MATLAB "convert it in MATLAB: writetable(TABLE, 'table.csv')"
#define FROM_JSON WITH_PANDAS("read_json(FILE)") ", with lines=True if each line is an object"
#define WITH_R(table) "convert it in R: write.csv(" table ", 'table.csv')"

static const foreign_kind kinds[] = {
    {IN_ZIP, "[Content_Types].xml", "an Excel workbook", SAVE_SHEET},
    {IN_ZIP, "xl/work", "an Excel workbook", SAVE_SHEET},
    {IN_ZIP, "opendocument.spreadsheet", "an OpenDocument workbook", SAVE_SHEET},
    {IN_ZIP, ".npy", "a NumPy .npz archive", WITH_NUMPY("numpy.load(FILE)[NAME]")},
    {IN_ZIP, NULL, "a zip archive", "unpack the table with unzip, and name that file"},
    {AT(0, "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"), NULL, "an Excel workbook", SAVE_SHEET},
    {AT(0, "PAR1\x15"), NULL, "a Parquet file", WITH_PANDAS("read_parquet(FILE)")},
    {AT(0, "ARROW1\0\0"), NULL, "a Feather file", WITH_PANDAS("read_feather(FILE)")},
    {AT(0, "\x89HDF\r\n"), NULL, "an HDF5 file", WITH_PANDAS("read_hdf(FILE)")},
    {AT(0, "SQLite format 3\0"), NULL, "an SQLite database",
     "export a table: sqlite3 -header -csv FILE 'select * from TABLE'"},
    {AT(0, "\x93NUMPY"), NULL, "a NumPy .npy array", WITH_NUMPY("numpy.load(FILE)")},
    {AT(0, "X\n\0\0\0"), NULL, "an R .rds file", WITH_R("readRDS(FILE)")},
    {AT(4, "\nX\n\0\0\0"), NULL, "an R workspace", WITH_R("get(load(FILE))")},
    {AT(0, "\x80\4\x95"), NULL, "a Python pickle", WITH_PANDAS("read_pickle(FILE)")},
    {AT(0, "\x80\5\x95"), NULL, "a Python pickle", WITH_PANDAS("read_pickle(FILE)")},
    {AT(0, "<stata_dta>"), NULL, "a Stata file", WITH_PANDAS("read_stata(FILE)")},
    {AT(0, "\x72\2\1\0"), NULL, "a Stata file", WITH_PANDAS("read_stata(FILE)")},
    {AT(0, "MATLAB 5.0 MAT-file"), NULL, "a MATLAB file", WITH_MATLAB},
    {AT(0, "MATLAB 7.3 MAT-file"), NULL, "a MATLAB file", WITH_MATLAB},
    {AT(0, "{\""), NULL, "a JSON file", FROM_JSON},
    {AT(0, "[{\""), NULL, "a JSON file", FROM_JSON},
    {AT(257, "ustar\0"), NULL, "a tar archive", "unpack the table with tar -xf, and name that file"},
    {AT(257, "ustar  \0"), NULL, "a tar archive", "unpack the table with tar -xf, and name that file"},
    {AT(4, "1AY&SY"), NULL, "a bzip2 file", "unpack it with bunzip2"},
    {AT(0, "\3757zXZ\0"), NULL, "an xz file", "unpack it with unxz"},
    {AT(0, "\x28\xb5\x2f\xfd"), NULL, "a Zstandard file", "unpack it with unzstd"},
};

gpfit_status foreign_refuse(const byte_buffer *start, const char *name, gpfit_error *error) {
    for (const foreign_kind *kind = kinds; kind < kinds + sizeof kinds / sizeof *kinds; kind++)
        if (start->length >= kind->offset + kind->length &&
            memcmp(start->bytes + kind->offset, kind->signature, kind->length) == 0 &&
            (!kind->member || memmem(start->bytes, start->length, kind->member, strlen(kind->member))))
            return fail_at(error, (place){.file = name}, "this is %s, and gpfit reads tables of text; %s",
                           kind->kind, kind->remedy);
    return GPFIT_OK;
}
