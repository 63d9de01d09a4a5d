#include <stdlib.h>
#define TUNE(name, d) ({ static double v_; static int s_; if (!s_) { const char *t_ = getenv(name); v_ = t_ ? atof(t_) : (d); s_ = 1; } v_; })
