/* What writing and reading a model file share. docs/model-file.md describes the format. */
#ifndef GPFIT_CORE_MODEL_FILE_H
#define GPFIT_CORE_MODEL_FILE_H

#include "core/model/model.h"

#define MODEL_FILE_FORMAT "gpfit-model"

enum { MODEL_FILE_VERSION = 1, CHECKSUM_SIZE = 17 };

/* Of everything but the key "checksum". Layout, the order of keys and the spelling of numbers do not count.
 */
void model_file_checksum(char text[CHECKSUM_SIZE], const json_t *document);

#endif
