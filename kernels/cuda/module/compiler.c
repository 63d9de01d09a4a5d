#include "kernels/cuda/module/compiler.h"

#include <cuda.h>
#include <dlfcn.h>
#include <limits.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ARCHITECTURES = 256, MOST_FLAGS = 5 };

typedef struct {
    char architecture[48];
    const char *words[MOST_FLAGS];
    int count;
} flags;

static const char *const part_flags[PART_COUNT] = {[PART_LIKELIHOOD] = "-DPART_LIKELIHOOD",
                                                   [PART_BLOCKS] = "-DPART_BLOCKS",
                                                   [PART_PREDICTION] = "-DPART_PREDICTION"};

static void choose_flags(flags *chosen, const cuda_recipe *recipe, bool with_report) {
    snprintf(chosen->architecture, sizeof chosen->architecture, "--gpu-architecture=sm_%d",
             recipe->architecture);
    chosen->count = 0;
    chosen->words[chosen->count++] = chosen->architecture;
    chosen->words[chosen->count++] = part_flags[recipe->part];
    chosen->words[chosen->count++] = "--disable-warnings";
    if (with_report)
        chosen->words[chosen->count++] = "--ptxas-options=-v";
#if CUDA_VERSION >= 12090
    /* NVRTC's own cache would call the driver, and on a hit gives no report. */
    chosen->words[chosen->count++] = "--no-cache";
#endif
}

bool cuda_compiler_supports(int architecture) {
    int count = 0, supported[MOST_ARCHITECTURES];
    if (nvrtcGetNumSupportedArchs(&count) != NVRTC_SUCCESS || count > MOST_ARCHITECTURES ||
        nvrtcGetSupportedArchs(supported) != NVRTC_SUCCESS)
        return false;
    for (int i = 0; i < count; i++)
        if (supported[i] == architecture)
            return true;
    return false;
}

char *cuda_recipe_key(const cuda_recipe *recipe) {
    int major = 0, minor = 0;
    nvrtcVersion(&major, &minor);
    flags chosen;
    choose_flags(&chosen, recipe, false);
    char *key;
    if (asprintf(&key, "gpfit %s, NVRTC %d.%d, %s %s\n%s", GPFIT_KERNELS_VERSION, major, minor,
                 chosen.words[0], chosen.words[1], recipe->source) < 0)
        return NULL;
    return key;
}

/* NVRTC 13 opens its built-ins by name and has no run path, so it misses them in a Python wheel or a
 * toolkit that the system's loader does not list. Once loaded from beside it, they answer to that name. */
static void load_builtins(void) {
    int major = 0, minor = 0;
    nvrtcVersion(&major, &minor);
    Dl_info nvrtc;
    const char *slash = dladdr((void *)nvrtcVersion, &nvrtc) ? strrchr(nvrtc.dli_fname, '/') : NULL;
    if (!slash)
        return;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(slash - nvrtc.dli_fname),
             nvrtc.dli_fname, major, minor);
    void *builtins = dlopen(path, RTLD_LAZY | RTLD_NODELETE);
    if (builtins)
        dlclose(builtins);
}

static char *read_log(nvrtcProgram unit) {
    size_t size = 0;
    char *log = nvrtcGetProgramLogSize(unit, &size) == NVRTC_SUCCESS ? calloc(size + 1, 1) : NULL;
    if (log)
        nvrtcGetProgramLog(unit, log);
    return log;
}

static nvrtcResult read_cubin(cuda_cubin *cubin, nvrtcProgram unit) {
    nvrtcResult result = nvrtcGetCUBINSize(unit, &cubin->size);
    if (result != NVRTC_SUCCESS)
        return result;
    cubin->bytes = malloc(cubin->size);
    return cubin->bytes ? nvrtcGetCUBIN(unit, cubin->bytes) : NVRTC_ERROR_OUT_OF_MEMORY;
}

bool cuda_compile(cuda_cubin *cubin, char **report, const cuda_recipe *recipe, failure *cause) {
    *cubin = (cuda_cubin){0};
    flags chosen;
    choose_flags(&chosen, recipe, report != NULL);
    load_builtins();
    char *log = NULL;
    nvrtcProgram unit;
    nvrtcResult result = nvrtcCreateProgram(&unit, recipe->source, "gpfit.cu", 0, NULL, NULL);
    if (result == NVRTC_SUCCESS) {
        result = nvrtcCompileProgram(unit, chosen.count, chosen.words);
        log = read_log(unit);
        if (result == NVRTC_SUCCESS)
            result = read_cubin(cubin, unit);
        nvrtcDestroyProgram(&unit);
    }
    if (result != NVRTC_SUCCESS) {
        failure_describe(cause, result == NVRTC_ERROR_OUT_OF_MEMORY ? FAILURE_MEMORY : FAILURE_DEVICE,
                         "NVRTC could not compile the kernel for sm_%d (%s)%s%s", recipe->architecture,
                         nvrtcGetErrorString(result), log && *log ? ": " : "", log ? log : "");
        free(cubin->bytes);
        *cubin = (cuda_cubin){0};
    }
    if (report)
        *report = log;
    else
        free(log);
    return result == NVRTC_SUCCESS;
}
