/* What writing and reading a model file share. docs/model-file.md describes the format. */
#ifndef GPFIT_CORE_MODEL_FILE_H
#define GPFIT_CORE_MODEL_FILE_H

#include "core/model/model.h"

#define MODEL_FILE_FORMAT "gpfit-model"

/* The version that is written. Every earlier one is read too. */
enum { MODEL_FILE_VERSION = 3, CHECKSUM_SIZE = 17 };

/* `file` names it in messages. */
gpfit_status model_from_json(gpfit_model **model, const json_t *json, const char *file,
                             const gpfit_options *options, gpfit_error *error);

/* Of everything but the key "checksum". Layout, key order and the spelling of numbers do not count. */
void model_file_checksum(char text[CHECKSUM_SIZE], const json_t *document);

/* The same in steps, for a document that is never in memory whole: the hash of a value, that of an
 * array or object with one more member, and the checksum of a document's hash. */
uint64_t checksum_hash(const json_t *json);
uint64_t checksum_with_item(uint64_t array, uint64_t item);
uint64_t checksum_with_key(uint64_t object, const char *key, uint64_t value);
void checksum_print(char text[CHECKSUM_SIZE], uint64_t document);

enum { CHECKSUM_EMPTY_OBJECT = 2, CHECKSUM_EMPTY_ARRAY = 3 };

#endif
