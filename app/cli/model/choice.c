/* What a fit chose, for people and programs, and configs that are written to another folder. */
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "app/cli/model/model.h"

/* The way from one absolute folder to an absolute path; the path itself if they share only the root. */
static char *relative_path(const char *folder, const char *path) {
    char *from = cli_format("%s/", folder);
    size_t shared = 0;
    for (size_t i = 0; from[i] && from[i] == path[i]; i++)
        shared = from[i] == '/' ? i + 1 : shared;
    cli_text text;
    cli_text_open(&text);
    for (size_t i = shared; shared > 1 && from[i]; i++)
        if (from[i] == '/')
            fputs("../", text.stream);
    fputs(shared > 1 ? path + shared : path, text.stream);
    free(from);
    return cli_text_close(&text);
}

gpfit_status cli_repoint_data(gpfit_config *config, const char *output_path, gpfit_error *error) {
    const char *written = gpfit_config_text(config, "data.file");
    if (!written || strcmp(written, "-") == 0)
        return GPFIT_OK;
    char *data;
    gpfit_status status = gpfit_config_data_path(config, &data, error);
    if (status)
        return status;
    char *output = cli_format("%s", cli_is_stdout(output_path) ? "." : output_path);
    char *folder = realpath(dirname(output), NULL), *real_data = realpath(data, NULL);
    if (folder && real_data) {
        char *way = relative_path(folder, real_data);
        status = gpfit_config_set_text(config, "data.file", way, error);
        free(way);
    }
    free(real_data);
    free(folder);
    free(output);
    gpfit_free(data);
    return status;
}

static gpfit_member member_at(const gpfit_model *model, size_t index) {
    gpfit_member member = GPFIT_INIT(gpfit_member);
    gpfit_model_member(model, index, &member);
    return member;
}

/* Its data.file is as seen from the file at `path`, or with NULL from the working directory. */
static gpfit_status member_config(char **yaml, const gpfit_model *model, size_t index, const char *path,
                                  gpfit_error *error) {
    gpfit_config *config = NULL;
    char *data = NULL;
    gpfit_status status = gpfit_model_member_count(model)
                              ? gpfit_config_parse(&config, member_at(model, index).config, NULL, error)
                              : gpfit_config_copy(&config, gpfit_model_config(model), error);
    if (!status && !gpfit_config_data_path(gpfit_model_config(model), &data, NULL))
        status = gpfit_config_set_data_file(config, data, error);
    if (!status && path)
        status = cli_repoint_data(config, path, error);
    if (!status)
        status = gpfit_config_to_yaml(config, yaml, error);
    gpfit_config_free(config);
    gpfit_free(data);
    return status;
}

int cli_write_config(const gpfit_model *model, const char *path) {
    gpfit_error error = GPFIT_INIT(gpfit_error);
    char *yaml;
    if (member_config(&yaml, model, 0, path, &error))
        return cli_fail(&error);
    cli_output output = {0};
    int exit_status = cli_output_open(&output, path);
    if (!exit_status)
        fputs(yaml, output.stream);
    gpfit_free(yaml);
    return cli_output_close(&output, exit_status);
}

json_t *cli_chosen_json(const gpfit_model *model) {
    json_t *chosen = json_array();
    for (size_t k = 0; k < gpfit_model_member_count(model); k++) {
        gpfit_member member = member_at(model, k);
        json_t *reasons = json_array();
        for (size_t i = 0; i < member.reason_count; i++)
            json_array_append_new(reasons, json_string(member.reasons[i]));
        char *yaml = NULL;
        member_config(&yaml, model, k, NULL, NULL);
        json_array_append_new(chosen, json_pack("{sf ss so}", "weight", member.weight, "config",
                                                yaml ? yaml : member.config, "reasons", reasons));
        gpfit_free(yaml);
    }
    return chosen;
}

char *cli_describe_mixture(const gpfit_model *model) {
    size_t count = gpfit_model_member_count(model);
    return count < 2 ? NULL
                     : cli_format("predictions mix this model, at a weight of %.0f%%, with %zu other%s that "
                                  "the rows support too",
                                  100 * member_at(model, 0).weight, count - 1, count == 2 ? "" : "s");
}

void cli_print_choice(const gpfit_model *model) {
    gpfit_member first = member_at(model, 0);
    for (size_t i = 0; i < first.reason_count; i++)
        cli_print_paragraph(i ? "        - " : "Chosen: - ", first.reasons[i]);
    char *mixture = cli_describe_mixture(model);
    if (mixture)
        cli_print_paragraph("        - ", mixture);
    free(mixture);
}
