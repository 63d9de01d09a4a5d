#include "kernels/cuda/module/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernels/hash.h"

/* The key and then the cubin follow. */
typedef struct {
    uint64_t key_size, cubin_size, checksum;
} file_header;

static bool locate(char path[PATH_MAX], const char *key) {
    static const char *const places[][2] = {
        {"GPFIT_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/gpfit"}, {"HOME", "/.cache/gpfit"}};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        const char *folder = getenv(places[i][0]);
        if (folder && *folder)
            return snprintf(path, PATH_MAX, "%s%s/%016" PRIx64 ".kernel", folder, places[i][1],
                            hash_bytes(0, key, strlen(key))) < PATH_MAX;
    }
    return false;
}

static bool read_key(FILE *file, const char *key) {
    for (; *key; key++)
        if (getc(file) != (unsigned char)*key)
            return false;
    return true;
}

static bool read_entry(cuda_cubin *cubin, FILE *file, const char *key) {
    file_header header;
    struct stat status;
    if (fstat(fileno(file), &status) != 0 || fread(&header, sizeof header, 1, file) != 1 ||
        header.key_size != strlen(key) || !read_key(file, key) || header.cubin_size == 0 ||
        header.cubin_size != (uint64_t)status.st_size - sizeof header - header.key_size)
        return false;
    char *bytes = malloc(header.cubin_size);
    if (!bytes || fread(bytes, header.cubin_size, 1, file) != 1 ||
        hash_bytes(0, bytes, header.cubin_size) != header.checksum) {
        free(bytes);
        return false;
    }
    *cubin = (cuda_cubin){bytes, header.cubin_size};
    return true;
}

bool cuda_cache_read(cuda_cubin *cubin, const char *key) {
    char path[PATH_MAX];
    FILE *file = locate(path, key) ? fopen(path, "rbe") : NULL;
    if (!file)
        return false;
    bool found = read_entry(cubin, file, key);
    fclose(file);
    return found;
}

static void make_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

void cuda_cache_write(const cuda_cubin *cubin, const char *key) {
    char path[PATH_MAX], temporary[PATH_MAX + sizeof ".XXXXXX"];
    if (!locate(path, key))
        return;
    make_folders(path);
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0)
        return;
    file_header header = {strlen(key), cubin->size, hash_bytes(0, cubin->bytes, cubin->size)};
    bool written = write(file, &header, sizeof header) == sizeof header &&
                   write(file, key, header.key_size) == (ssize_t)header.key_size &&
                   write(file, cubin->bytes, cubin->size) == (ssize_t)cubin->size;
    if (close(file) != 0 || !written || rename(temporary, path) != 0)
        unlink(temporary);
}
