#include "core/sweep/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/files/files.h"
#include "core/sweep/fingerprint.h"
#include "gpfit/model.h"

static const char MARKER[] = "gpfit-sweep.json", FORMAT[] = "gpfit-sweep";

sweep_path sweep_folder_file(const sweep_folder *folder, const char *name) {
    sweep_path path;
    snprintf(path.text, sizeof path.text, "%s/%.60s", folder->path, name);
    return path;
}

sweep_path sweep_run_file(const sweep_folder *folder, uint64_t key, const char *name) {
    sweep_path path;
    snprintf(path.text, sizeof path.text, "%s/runs/%s/%.32s", folder->path, fingerprint_format(key).text,
             name);
    return path;
}

gpfit_status sweep_make_folder(const char *path, gpfit_error *error) {
    char *target;
    gpfit_status status = gpfit_follow_links(path, &target, error);
    if (!status && mkdir(target, 0777) != 0 && errno != EEXIST)
        status = fail_with(error, GPFIT_FAILED, "cannot make the folder %s: %m", target);
    gpfit_free(target);
    return status;
}

static gpfit_status create_folder(const sweep_folder *folder, gpfit_error *error) {
    sweep_path runs = sweep_folder_file(folder, "runs");
    for (char *slash = runs.text; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(runs.text, 0777); /* a parent that cannot be made is reported with the last of them */
    }
    gpfit_status status = sweep_make_folder(folder->path, error);
    if (status || (status = sweep_make_folder(runs.text, error)))
        return status;
    json_t *marker = json_pack("{s:s, s:i}", "format", FORMAT, "version", SWEEP_FORMAT_VERSION);
    status = marker ? file_write_json(sweep_folder_file(folder, MARKER).text, marker, error)
                    : fail_no_memory(error);
    json_decref(marker);
    return status;
}

static gpfit_status check_version(const char *path, gpfit_error *error) {
    json_t *marker;
    gpfit_status status = file_read_json(&marker, path, error);
    if (status)
        return status;
    status =
        file_check_format(marker, FORMAT, SWEEP_FORMAT_VERSION, "the marker of a sweep folder", path, error);
    json_decref(marker);
    return status;
}

gpfit_status sweep_folder_open(sweep_folder *folder, const char *path, bool create, gpfit_error *error) {
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    if (!length || length >= sizeof folder->path)
        return fail_with(error, GPFIT_BAD_INPUT, "the sweep folder's path is %s",
                         length ? "too long" : "empty");
    snprintf(folder->path, sizeof folder->path, "%.*s", (int)length, path);

    /* The marker is written before the table, so looking in this order cannot mistake a new sweep's. */
    bool has_table = access(sweep_folder_file(folder, "results.csv").text, F_OK) == 0;
    sweep_path marker = sweep_folder_file(folder, MARKER);
    if (access(marker.text, F_OK) == 0) {
        gpfit_status status = check_version(marker.text, error);
        return status || !create ? status : sweep_make_folder(sweep_folder_file(folder, "runs").text, error);
    }
    if (errno == ENOTDIR)
        return fail_with(error, GPFIT_BAD_INPUT, "%s is not a folder", path);
    if (!create)
        return fail_with(error, GPFIT_BAD_INPUT, "%s is not a sweep folder: cannot read %s: %m", path,
                         marker.text);
    if (has_table)
        return fail_with(error, GPFIT_BAD_INPUT,
                         "%s holds a results.csv that no sweep wrote; choose another folder", path);
    return create_folder(folder, error);
}

/* ---- Claims: byte 0 stands for the folder, and one far beyond the file's end for each run ---- */

gpfit_status sweep_claims_open(int *claims, const sweep_folder *folder, gpfit_error *error) {
    sweep_path path = sweep_folder_file(folder, "claims");
    *claims = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    return *claims >= 0 ? GPFIT_OK : fail_with(error, GPFIT_FAILED, "cannot write %s: %m", path.text);
}

void sweep_claims_close(int claims) {
    if (claims >= 0)
        close(claims);
}

static int lock_byte(int claims, int command, short type, off_t byte) {
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    return fcntl(claims, command, &lock);
}

static off_t byte_of(uint64_t key) {
    return (off_t)(key >> 2) + 1;
}

bool sweep_claim(int claims, uint64_t key) {
    return lock_byte(claims, F_OFD_SETLK, F_WRLCK, byte_of(key)) == 0 || (errno != EAGAIN && errno != EACCES);
}

void sweep_unclaim(int claims, uint64_t key) {
    lock_byte(claims, F_OFD_SETLK, F_UNLCK, byte_of(key));
}

void sweep_claim_folder(int claims) {
    while (lock_byte(claims, F_OFD_SETLKW, F_WRLCK, 0) != 0 && errno == EINTR)
        continue;
}
