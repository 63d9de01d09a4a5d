#include "app/cli/commands/optimize/reports.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/cli/commands/optimize/result.h"

enum { BLOCK_BYTES = 1 << 20 }; /* a longer line is no report */

int reports_tell_running(gpfit_optimizer *optimizer, job *jobs, size_t count) {
    for (job *trial = jobs; trial < jobs + count; trial++) {
        gpfit_trial pending = {.size = sizeof pending,
                               .state = GPFIT_TRIAL_PENDING,
                               .point = trial->point,
                               .curve = trial->curve,
                               .curve_count = trial->curve_count};
        gpfit_error error = GPFIT_INIT(gpfit_error);
        if (!trial->id && gpfit_optimizer_tell(optimizer, &pending, &trial->id, &error) != GPFIT_OK)
            return cli_fail(&error);
    }
    return CLI_DONE;
}

void reports_forget(job *trial) {
    free(trial->curve);
    free(trial->last_report);
    trial->curve = NULL;
    trial->last_report = NULL;
    trial->curve_count = 0;
    trial->bytes_read = 0;
    trial->step = 0;
}

/* At its last step a trial is left to end by itself, since it may yet save its work. One that reports a value
 * which the optimizer refuses is stopped, and the refusal is then logged as its failure. */
static void take_line(gpfit_optimizer *optimizer, job *trial, const char *line) {
    gpfit_fidelity fidelity = GPFIT_INIT(gpfit_fidelity);
    gpfit_trial told = {.size = sizeof told, .id = trial->id};
    if (!gpfit_optimizer_fidelity(optimizer, &fidelity) ||
        !result_parse_report(&told.step, &told.value, line, optimizer) || !(told.step >= 0))
        return;
    free(trial->last_report);
    trial->last_report = cli_format("%s", line);
    trial->step = told.step;
    bool goes_on = false;
    if (told.step >= fidelity.last)
        return;
    gpfit_status status = gpfit_optimizer_report(optimizer, &told, &goes_on, NULL, NULL);
    trial->is_stopped = !goes_on;
    if (status != GPFIT_OK || !gpfit_optimizer_trial(optimizer, trial->id, &told))
        return;
    free(trial->curve);
    trial->curve = memcpy(cli_allocate(2 * told.curve_count, sizeof(double)), told.curve,
                          2 * told.curve_count * sizeof(double));
    trial->curve_count = told.curve_count;
}

/* Returns how many of the bytes it has used. */
static size_t take_lines(gpfit_optimizer *optimizer, job *trial, char *block, size_t length, bool is_whole) {
    size_t used = 0;
    for (size_t end = 0; !trial->is_stopped && end <= length; end++) {
        if (end < length ? block[end] != '\n' && block[end] != '\r' : !is_whole)
            continue;
        block[end] = '\0';
        take_line(optimizer, trial, block + used);
        used = end < length ? end + 1 : end;
    }
    return used;
}

void reports_read(gpfit_optimizer *optimizer, job *trial, bool has_ended) {
    struct stat facts;
    if (!gpfit_optimizer_fidelity(optimizer, NULL) || !trial->output || trial->is_stopped ||
        fstat(fileno(trial->output), &facts) != 0)
        return;
    if (facts.st_size < trial->bytes_read) /* it was requeued */
        reports_forget(trial);
    for (size_t used = 1; used > 0 && !trial->is_stopped && trial->bytes_read < facts.st_size;
         trial->bytes_read += (off_t)used) {
        size_t left = (size_t)(facts.st_size - trial->bytes_read),
               wanted = left < BLOCK_BYTES ? left : BLOCK_BYTES;
        char *block = cli_allocate(wanted + 1, 1);
        ssize_t length = pread(fileno(trial->output), block, wanted, trial->bytes_read);
        used =
            length > 0 ? take_lines(optimizer, trial, block, (size_t)length, has_ended && wanted == left) : 0;
        used = used == 0 && length == BLOCK_BYTES ? BLOCK_BYTES : used;
        free(block);
    }
}
