#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernels/cuda/entry.h"

static const char module_name[] = "libgpfit_cuda.so";

/* Linked statically, the library is part of the program, whose entry in the link map has no name. */
static bool find_module(char *path, size_t size, failure *cause) {
    Dl_info library;
    struct link_map *entry;
    char resolved[PATH_MAX];
    if (!dladdr1(module_name, &library, (void **)&entry, RTLD_DL_LINKMAP) ||
        !realpath(*entry->l_name ? entry->l_name : "/proc/self/exe", resolved))
        return failure_set(cause, FAILURE_DEVICE, "cannot find gpfit's own library, and so its CUDA module");
    snprintf(path, size, "%s/%s", dirname(resolved), module_name);
    if (access(path, F_OK) != 0)
        return failure_set(cause, FAILURE_DEVICE,
                           "this build has no CUDA back end (%s is missing): build gpfit where CMake finds "
                           "the CUDA toolkit",
                           path);
    return true;
}

/* The module is never unloaded, since CUDA's libraries keep threads and exit handlers. */
static void *load_module(failure *cause) {
    char path[PATH_MAX + sizeof module_name];
    if (!find_module(path, sizeof path, cause))
        return NULL;
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (module)
        return module;
    const char *reason = dlerror();
    if (strstr(reason, "libcuda.so"))
        failure_describe(cause, FAILURE_DEVICE, "no usable GPU: NVIDIA's driver is not installed (%s)",
                         reason);
    else if (strstr(reason, "undefined symbol: cu"))
        failure_describe(cause, FAILURE_DEVICE,
                         "no usable GPU: NVIDIA's driver or libraries are older than the CUDA that gpfit was "
                         "built with (%s)",
                         reason);
    else
        failure_describe(cause, FAILURE_DEVICE,
                         "no usable GPU: the CUDA back end cannot be loaded (%s); LD_LIBRARY_PATH can name "
                         "the folder of CUDA's libraries",
                         reason);
    return NULL;
}

const cuda_module *cuda_module_load(failure *cause) {
    void *library = load_module(cause);
    if (!library)
        return NULL;
    const cuda_module *module = dlsym(library, "gpfit_cuda_module");
    dlclose(library);
    if (module && strcmp(module->version, GPFIT_KERNELS_VERSION) == 0)
        return module;
    failure_describe(cause, FAILURE_DEVICE, "%s is from %s%s, and the library from gpfit %s", module_name,
                     module ? "gpfit " : "another release", module ? module->version : "",
                     GPFIT_KERNELS_VERSION);
    return NULL;
}
