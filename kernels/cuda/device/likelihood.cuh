/* The kernels of one likelihood-and-gradient evaluation. The second dimension of each grid is the model. */
#ifdef PART_LIKELIHOOD

/* It must exceed r' K^-1 r, and it adds only alpha alpha' / BORDER_CORNER to K^-1. */
#define BORDER_CORNER 1e150

LEAF double *own_matrix(const cuda_wave_job job) {
    return job.matrices + blockIdx.y * job.order * job.leading;
}

/* This thread's pair in a strip. Strips cover the tiles of the lower triangle, row by row, and a
 * warp has one column. */
LEAF void locate_pair(long strip, long *row, long *column) {
    const long tile = strip / TILE_STRIPS;
    const long down = (long)((sqrt(8.0 * tile + 1) - 1) / 2), across = tile - down * (down + 1) / 2;
    *row = down * WARP + threadIdx.x % WARP;
    *column = across * WARP + strip % TILE_STRIPS * BLOCK_WARPS + threadIdx.x / WARP;
}

/* Writes the bordered matrix. Grid: (strips, models). */
KERNEL(forward, cuda_wave_job) {
    const cuda_model model = job.models[blockIdx.y];
    long row, column;
    locate_pair(blockIdx.x, &row, &column);
    if (row >= job.order || column > row)
        return;
    real entry;
    if (row < model.rows) {
        entry = covariance(row_of(model.inputs, row), row_of(model.inputs, column), model.constants);
        if (row == column) {
            entry += model.variance[row];
            job.vectors[blockIdx.y * job.leading + row] = entry;
        }
    } else if (row < job.order - 1) {
        entry = row == column ? 1.0 : 0.0;
    } else if (column < model.rows) {
        entry = model.residual[column];
    } else {
        entry = row == column ? BORDER_CORNER : 0.0;
    }
    own_matrix(job)[column * job.leading + row] = entry;
}

/* Reads the likelihood's terms off the Cholesky factor. Grid: (1, models). */
KERNEL(summarize, cuda_wave_job) {
    const double *factor = own_matrix(job);
    real logarithms = 0, squares = 0, diagonal = 0;
    for (long i = threadIdx.x; i < job.models[blockIdx.y].rows; i += BLOCK_THREADS) {
        const real whitened = factor[i * job.leading + job.order - 1];
        logarithms += log(factor[i * job.leading + i]);
        squares += whitened * whitened;
        diagonal += job.vectors[blockIdx.y * job.leading + i];
    }
    write_summary(job.summaries + blockIdx.y, logarithms, squares, diagonal, job.info[blockIdx.y]);
}

/* Reads alpha off the inverse, whose last row is [-alpha' 0 1] times its corner.
 * Grid: (order / BLOCK_THREADS, models). */
KERNEL(extract_alpha, cuda_wave_job) {
    const double *last_row = own_matrix(job) + job.order - 1;
    const long i = (long)blockIdx.x * BLOCK_THREADS + threadIdx.x;
    if (i < job.models[blockIdx.y].rows)
        job.vectors[blockIdx.y * job.leading + i] =
            -last_row[i * job.leading] / last_row[(job.order - 1) * job.leading];
}

/* Contracts W = (alpha alpha' - K^-1) / 2 with dK, counting pairs below the diagonal twice. Lanes
 * without a pair still take part in the shuffles, with a weight of 0. Grid: (any, models).
 *
 * With columns, a warp instead contracts one whole column with its weights. Grid: (columns / BLOCK_WARPS, models).
 * One kernel does both, so that the pass is compiled once. */
KERNEL(backward, cuda_wave_job) {
    const cuda_model *model = job.models + blockIdx.y;
    const double *alpha = job.vectors + blockIdx.y * job.leading;
    const int by_column = job.columns != 0;
    const long own_column = (long)blockIdx.x * BLOCK_WARPS + threadIdx.x / WARP;
    double *sums = claim_sums(job.sums, (long)blockIdx.y * gridDim.x + blockIdx.x, CONSTANT_SLOTS + (int)job.row_parameters);
    for (long strip = by_column ? 0 : blockIdx.x; strip < job.strips; strip += by_column ? 1 : gridDim.x) {
        long row = strip * WARP + threadIdx.x % WARP, column = own_column;
        if (!by_column)
            locate_pair(strip, &row, &column);
        if (UNIFORM(column >= (job.column_inputs ? job.columns : model->rows)))
            continue;
        real weight = 0, to_trace = 0, to_alpha_sum = 0;
        if (row >= model->rows || (row < column && !by_column)) {
            row = 0;
        } else if (by_column) {
            weight = alpha[column * job.weights_leading + row];
        } else {
            weight = alpha[row] * alpha[column] - own_matrix(job)[column * job.leading + row];
            if (row == column) {
                job.w_diagonals[blockIdx.y * job.leading + row] = to_trace = weight *= 0.5;
                to_alpha_sum = alpha[row];
            }
        }
        const double *other = row_of(job.column_inputs ? job.column_inputs : model->inputs, column);
        pull_to_constants(sums, row_of(model->inputs, row), other, model->constants, weight, to_trace,
                          to_alpha_sum);
    }
}

/* After that, adds the row parameters' directions, and copies K^-1 above its diagonal. Grid: the same. */
KERNEL(complete_directions, cuda_wave_job) {
    const long column = (long)blockIdx.x * BLOCK_WARPS + threadIdx.x / WARP, extra = job.row_parameters;
    for (long row = column + 1 + threadIdx.x % WARP; row < job.order; row += WARP)
        own_matrix(job)[row * job.leading + column] = own_matrix(job)[column * job.leading + row];
    if (column >= job.models[blockIdx.y].rows)
        return;
    const double *slopes = job.row_slopes + 2 * (blockIdx.y * job.order + column) * extra;
    double *direction = job.sums + ((long)blockIdx.y * gridDim.x * BLOCK_WARPS + column) * (CONSTANT_SLOTS + extra);
    for (long k = threadIdx.x % WARP; k < extra; k += WARP)
        direction[CONSTANT_SLOTS + k] = slopes[k] + slopes[extra + k] * job.vectors[blockIdx.y * job.leading + column];
}

#endif
