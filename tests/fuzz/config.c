/* The config reader, through to a model of a fixed table: data.file is never opened. */
#include "tests/fuzz/use_model.h"

static const char rows[] = "a,b,c,day,k,v,y\n1,0.5,,2024-01,p,0.1,2\n2,-1,3,2024-02,q,0,1\n"
                           "4,0.25,1,2024-03,,0.2,5\n8,2,2,2024-04,p,0.1,\n3,2,7,2024-05,q,0.1,3\n";

/* What gpfit writes, it must read. */
static void check_rewritten(const gpfit_config *config) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    char *yaml = NULL;
    gpfit_config *again = NULL;
    if (succeeded(gpfit_config_to_yaml(config, &yaml, &error), &error))
        HOLDS(gpfit_config_parse(&again, yaml, "again", NULL) == GPFIT_OK);
    gpfit_config_free(again);
    gpfit_free(yaml);
}

static void make_model(const gpfit_config *config) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    gpfit_table *table;
    gpfit_model *model = NULL;
    HOLDS(read_table(&table, rows, strlen(rows), NULL, NULL) == GPFIT_OK);
    if (succeeded(gpfit_model_create(&model, config, table, &on_one_thread, &error), &error))
        use_model(model);
    gpfit_model_free(model);
    gpfit_table_free(table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    gpfit_config *config = NULL;
    char *yaml = strndup((const char *)data, size);
    HOLDS(yaml);
    if (succeeded(gpfit_config_parse(&config, yaml, "input", &error), &error)) {
        succeeded(gpfit_config_check(config, &error), &error);
        check_rewritten(config);
        make_model(config);
    }
    gpfit_config_free(config);
    free(yaml);
    return 0;
}
