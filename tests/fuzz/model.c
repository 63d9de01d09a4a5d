/* The model reader. An edit would stop at the checksum, so each input is also tried with a right one. */
#include "core/model/model_file.h"
#include "tests/fuzz/use_model.h"

static void load_resealed(const uint8_t *data, size_t size) {
    json_t *json = json_loadb((const char *)data, size, JSON_DECODE_INT_AS_REAL, NULL);
    if (json_is_object(json)) {
        char checksum[CHECKSUM_SIZE];
        model_file_checksum(checksum, json);
        json_object_set_new(json, "checksum", json_string(checksum));
        gpfit_error error = GPFIT_INIT(gpfit_error);
        gpfit_model *model = NULL;
        if (succeeded(model_from_json(&model, json, "input", &on_one_thread, &error), &error))
            use_model(model);
        gpfit_model_free(model);
    }
    json_decref(json);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    gpfit_model *model = NULL;
    succeeded(gpfit_model_from_string(&model, (const char *)data, size, &on_one_thread, &error), &error);
    gpfit_model_free(model);
    load_resealed(data, size);
    return 0;
}
