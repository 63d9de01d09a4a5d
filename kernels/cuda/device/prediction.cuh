/* The kernels of a posterior. */
#ifndef WITHOUT_PREDICTION

/* Grid: (columns, rows / BLOCK_THREADS). */
KERNEL(cross, cuda_cross_job) {
    const long row = (long)blockIdx.y * BLOCK_THREADS + threadIdx.x, column = blockIdx.x;
    if (row >= job.rows || (job.shape == CROSS_LOWER && row < column))
        return;
    const double *a = row_of(job.left, job.left_first + row);
    const double *b = job.shape == CROSS_DIAGONAL ? a : row_of(job.right, job.right_first + column);
    const real entry = covariance(a, b, job.constants);
    job.out[column * job.leading + row] = job.noise && row == column ? entry + job.noise[row] : entry;
}

/* Grid: (columns). */
KERNEL(column_dots, cuda_dots_job) {
    const double *left = job.left + blockIdx.x * job.left_leading;
    const double *right = job.right + blockIdx.x * job.right_leading;
    real total = 0;
    for (long row = threadIdx.x; row < job.rows; row += BLOCK_THREADS)
        total += left[row] * right[row];
    total = block_total(total, 1);
    if (threadIdx.x == 0)
        job.out[blockIdx.x] = total;
}

/* The point itself stands as one more row after the last. Grid: (points, any). */
KERNEL(slopes, cuda_slopes_job) {
    double *sums = claim_sums(job.sums, (long)blockIdx.x * gridDim.y + blockIdx.y, INPUT_SLOTS);
    const double *point = row_of(job.points, blockIdx.x);
    const long start = (long)blockIdx.y * BLOCK_THREADS + threadIdx.x / WARP * WARP;
    for (long first = start; UNIFORM(first <= job.rows); first += (long)gridDim.y * BLOCK_THREADS) {
        const long row = first + threadIdx.x % WARP;
        const double *other = point;
        real weight = row == job.rows ? job.own_weight : 0.0;
        if (row < job.rows) {
            other = row_of(job.inputs, row);
            weight = job.factor * job.weights[blockIdx.x * job.leading + row];
        }
        pull_to_inputs(sums, point, other, job.constants, weight);
    }
}

#endif
