/* nvrtc_report [-o CUBIN] ARCHITECTURE likelihood|blocks|prediction [SEED]
 * Compiles the source on standard input, or a random tree's, with the real NVRTC and the module's own
 * flags. Prints the processor seconds it took, then the assembler's report. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "kernels/cuda/generator/source.h"
#include "kernels/cuda/module/compiler.h"
#include "tests/kernels/random_kernel.h"

static char *random_source(const char *seed) {
    random_kernel *kernel = random_kernel_create(strtoull(seed, NULL, 10), 3);
    cuda_source built;
    char *source = cuda_source_build(&built, kernel->compiled) ? strdup(built.text) : NULL;
    cuda_source_clear(&built);
    random_kernel_free(kernel);
    return source;
}

static char *given_source(void) {
    char *source = NULL;
    size_t capacity = 0;
    if (getdelim(&source, &capacity, '\0', stdin) > 0)
        return source;
    free(source);
    return NULL;
}

static bool write_cubin(const cuda_cubin *cubin, const char *path) {
    FILE *file = fopen(path, "wb");
    bool written = file && fwrite(cubin->bytes, cubin->size, 1, file) == 1;
    return file && fclose(file) == 0 && written;
}

int main(int argc, char **argv) {
    const char *output = NULL;
    if (argc > 2 && strcmp(argv[1], "-o") == 0) {
        output = argv[2];
        argc -= 2;
        argv += 2;
    }
    char *source = argc == 4 ? random_source(argv[3]) : argc == 3 ? given_source() : NULL;
    if (!source)
        return 2;
    cuda_recipe recipe = {source,
                          strcmp(argv[2], "likelihood") == 0 ? PART_LIKELIHOOD
                          : strcmp(argv[2], "blocks") == 0   ? PART_BLOCKS
                                                             : PART_PREDICTION,
                          (int)strtol(argv[1], NULL, 10)};
    cuda_cubin cubin;
    char *report = NULL;
    failure cause;
    bool compiled = cuda_compile(&cubin, &report, &recipe, &cause);
    if (compiled)
        printf("%.2f\n%s", (double)clock() / CLOCKS_PER_SEC, report);
    else
        fprintf(stderr, "%s\n", report ? report : cause.message);
    bool done = compiled && (!output || write_cubin(&cubin, output));
    free(cubin.bytes);
    free(report);
    free(source);
    return !done;
}
