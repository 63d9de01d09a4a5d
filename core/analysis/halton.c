#include "core/analysis/halton.h"

#include <math.h>

static uint32_t next_prime(uint32_t number) {
    for (;;) {
        uint32_t divisor = 2;
        for (number++; divisor * divisor <= number && number % divisor != 0;)
            divisor++;
        if (divisor * divisor > number)
            return number;
    }
}

void halton_scramble(halton_axis *axes, size_t count, gsl_rng *random) {
    for (size_t j = 0; j < count; j++) {
        halton_axis *axis = &axes[j];
        axis->base = next_prime(j ? axes[j - 1].base : 1);
        axis->digits = (uint32_t)ceil(HALTON_DIGITS / log2(axis->base)); /* as fine as base 2 */
        for (uint32_t k = 0; k < axis->digits; k++) {
            axis->factors[k] = 1 + (uint32_t)gsl_rng_uniform_int(random, axis->base - 1);
            axis->offsets[k] = (uint32_t)gsl_rng_uniform_int(random, axis->base);
        }
    }
}

double halton_at(const halton_axis *axis, size_t index) {
    double sum = 0, place = 1;
    for (uint32_t k = 0; k < axis->digits; k++, index /= axis->base) {
        place /= axis->base;
        sum += place * (double)((index % axis->base * axis->factors[k] + axis->offsets[k]) % axis->base);
    }
    return sum;
}
