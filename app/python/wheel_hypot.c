/* glibc 2.35 gave hypot a new version, which would keep a wheel off RHEL 9 and Amazon Linux 2023. cabs is the
 * same function, and kept its old one. This definition serves gpfit's calls and the static GSL's. */
#include <complex.h>
#include <math.h>

double hypot(double x, double y) {
    return cabs(CMPLX(x, y));
}
