/* The hashes that name runs. They are part of the folder's format: changing one orphans every stored run. */
#ifndef GPFIT_CORE_SWEEP_FINGERPRINT_H
#define GPFIT_CORE_SWEEP_FINGERPRINT_H

#include "core/config/document.h"

typedef struct {
    char text[17];
} fingerprint_name;

uint64_t fingerprint_join(uint64_t hash, uint64_t next);
uint64_t fingerprint_number(double value);

/* Layout, comments and the order of keys do not count, except where that order has a meaning. */
uint64_t fingerprint_document(const doc_node *root);

/* Of the bytes of a regular file. False, with errno set, if there is none to read. */
bool fingerprint_file(uint64_t *hash, const char *path);

/* Sixteen hexadecimal digits. */
fingerprint_name fingerprint_format(uint64_t hash);

#endif
