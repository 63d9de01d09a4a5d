#include "core/data/dataset.h"

#include <stdlib.h>
#include <string.h>

bool dataset_copy(dataset *copy, const dataset *head, const dataset *source, const size_t *rows,
                  size_t count) {
    size_t kept = head ? head->rows : 0, total = kept + count, width = source->input_count;
    double *inputs = calloc(total * (width + 2 + (source->trials != NULL)) + 1, sizeof *inputs);
    if (!inputs)
        return false;
    double *target = inputs + total * width, *known_noise = target + total,
           *trials = source->trials ? known_noise + total : NULL;
    for (size_t i = 0; i < total; i++) {
        const dataset *from = i < kept ? head : source;
        size_t row = i < kept ? i : rows ? rows[i - kept] : i - kept;
        memcpy(inputs + i * width, from->inputs + row * width, width * sizeof *inputs);
        target[i] = from->target ? from->target[row] : 0;
        known_noise[i] = from->known_noise ? from->known_noise[row] : 0;
        if (trials)
            trials[i] = from->trials ? from->trials[row] : 1;
    }
    bool has_noise = source->known_noise || (head && head->known_noise);
    *copy = (dataset){total,
                      width,
                      inputs,
                      target,
                      has_noise ? known_noise : NULL,
                      (head ? head : source)->units,
                      inputs,
                      (head ? head : source)->inference,
                      trials,
                      source->splits,
                      source->function};
    return true;
}
