/* gpfit: fast, exact Gaussian-process fitting. docs/library.md is the guide to this API.
 *
 * The library never prints or exits, and has no global state: separate handles work from separate
 * threads. Every *_free function accepts NULL. */
#ifndef GPFIT_H
#define GPFIT_H

#include "gpfit/analysis.h"
#include "gpfit/base.h"
#include "gpfit/config.h"
#include "gpfit/framework.h"
#include "gpfit/kernel_search.h"
#include "gpfit/model.h"
#include "gpfit/optimizer.h"
#include "gpfit/slurm.h"
#include "gpfit/sweep.h"
#include "gpfit/table.h"

#endif
