/* Stand-ins for the parts of Fortran's run-time library that L-BFGS-B calls; see lbfgsb.cmake. */
#include <stddef.h>

int lbfgsb_compare_text(size_t a_length, const unsigned char *a, size_t b_length, const unsigned char *b);
void lbfgsb_no_time(float *seconds);

/* Fortran pads the shorter text with spaces. */
int lbfgsb_compare_text(size_t a_length, const unsigned char *a, size_t b_length, const unsigned char *b) {
    for (size_t i = 0; i < a_length || i < b_length; i++) {
        int difference = (i < a_length ? a[i] : ' ') - (i < b_length ? b[i] : ' ');
        if (difference)
            return difference;
    }
    return 0;
}

void lbfgsb_no_time(float *seconds) {
    *seconds = 0;
}

#define DOES_NOTHING(name)                                                                                   \
    void name(void);                                                                                         \
    void name(void) {                                                                                        \
    }

DOES_NOTHING(lbfgsb_no_write)
DOES_NOTHING(lbfgsb_no_write_done)
DOES_NOTHING(lbfgsb_no_array)
DOES_NOTHING(lbfgsb_no_character)
DOES_NOTHING(lbfgsb_no_integer)
DOES_NOTHING(lbfgsb_no_real)
