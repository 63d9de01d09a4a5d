/* The emulated NVRTC hands the generated source to the host's C compiler. With GPFIT_EMULATED_PTX set,
 * the source first goes through the real NVRTC, and its PTX is translated to C. */
#include <nvrtc.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cuda/emulation/emulator.h"

enum { MOST_WORDS = 32 };

/* The source, the compiler's messages and its output, each a file in memory. */
struct _nvrtcProgram {
    int source, log, object;
};

static const int architectures[] = {75, 80, 90, 100};

static bool uses_ptx(void) {
    return getenv("GPFIT_EMULATED_PTX") != NULL;
}

/* No real NVRTC has these versions, so an emulated cubin is never taken from the cache for a real one. */
nvrtcResult nvrtcVersion(int *major, int *minor) {
    *major = 0;
    *minor = uses_ptx();
    return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(nvrtcResult result) {
    return result == NVRTC_ERROR_COMPILATION ? "NVRTC_ERROR_COMPILATION" : "injected failure";
}

nvrtcResult nvrtcGetNumSupportedArchs(int *numArchs) {
    *numArchs = sizeof architectures / sizeof *architectures;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *supportedArchs) {
    memcpy(supportedArchs, architectures, sizeof architectures);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *prog, const char *src, const char *name, int numHeaders,
                               const char *const *headers, const char *const *includeNames) {
    RULE(name && numHeaders == 0 && !headers && !includeNames && !strstr(src, "#include"));
    if (emulator_fails())
        return NVRTC_ERROR_OUT_OF_MEMORY;
    nvrtcProgram unit = *prog = malloc(sizeof *unit);
    RULE(unit != NULL);
    *unit = (struct _nvrtcProgram){memfd_create(name, 0), memfd_create("log", 0), memfd_create("object", 0)};
    RULE(write(unit->source, src, strlen(src)) == (ssize_t)strlen(src));
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *prog) {
    close((*prog)->source);
    close((*prog)->log);
    close((*prog)->object);
    free(*prog);
    *prog = NULL;
    return NVRTC_SUCCESS;
}

static bool run(const char *const *words, int log) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
    pid_t child;
    int status = 1;
    RULE(posix_spawn(&child, words[0], &actions, NULL, (char *const *)words, environ) == 0);
    posix_spawn_file_actions_destroy(&actions);
    return waitpid(child, &status, 0) == child && status == 0;
}

static bool translate_through_ptx(const char *source, int option_count, const char *const *options, int log) {
    const char *translator = EMULATION_FOLDER "/ptx_to_c.py";
    const char *words[MOST_WORDS] = {PYTHON, "-B", translator, REAL_NVRTC, source};
    memcpy(&words[5], options, option_count * sizeof *options);
    return run(words, log);
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char *const *options) {
    if (emulator_fails() || emulator_has_fault("compiler"))
        return NVRTC_ERROR_COMPILATION;
    char source[32], object[32], architecture[48];
    snprintf(source, sizeof source, "/proc/self/fd/%d", prog->source);
    snprintf(object, sizeof object, "/proc/self/fd/%d", prog->object);
    snprintf(architecture, sizeof architecture, "--gpu-architecture=sm_%d", emulator.architecture);
    const char *header = uses_ptx() ? EMULATION_FOLDER "/ptx.h" : EMULATION_FOLDER "/intrinsics.cuh";
    const char *words[MOST_WORDS] = {
        HOST_COMPILER,    "-shared",
        "-fPIC",          "-pipe",
        "-nostdlib",      "-fwrapv",
        "-Wl,-Bsymbolic", "-include",
        header,           "-o",
        object,           "-xc",
        source,           emulator_has_fault("exp") ? "-DEXP_FACTOR=1.00001" : "-DEXP_FACTOR=1"};
    int count = 0;
    while (words[count])
        count++;
#ifdef __SANITIZE_ADDRESS__
    words[count++] = "-fsanitize=address";
    words[count++] = "--param=asan-stack=0";
#endif
    bool for_this_card = false;
    for (int i = 0; i < numOptions; i++) {
        for_this_card = for_this_card || strcmp(options[i], architecture) == 0;
        if (strncmp(options[i], "-D", 2) == 0)
            words[count++] = options[i];
    }
    RULE(for_this_card);
    COUNT(compilations);
    bool is_c = !uses_ptx() || translate_through_ptx(source, numOptions, options, prog->log);
    return is_c && run(words, prog->log) ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

static size_t size_of(int file) {
    return (size_t)lseek(file, 0, SEEK_END);
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, size_t *logSizeRet) {
    *logSizeRet = size_of(prog->log) + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char *log) {
    size_t size = size_of(prog->log);
    RULE(pread(prog->log, log, size, 0) == (ssize_t)size);
    log[size] = '\0';
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t *cubinSizeRet) {
    *cubinSizeRet = sizeof(size_t) + size_of(prog->object);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char *cubin) {
    size_t size = size_of(prog->object);
    memcpy(cubin, &size, sizeof size);
    RULE(size > 0 && pread(prog->object, cubin + sizeof size, size, 0) == (ssize_t)size);
    return emulator_fails() ? NVRTC_ERROR_INTERNAL_ERROR : NVRTC_SUCCESS;
}
