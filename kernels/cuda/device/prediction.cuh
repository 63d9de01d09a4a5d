/* The kernels of a posterior. */
#ifdef PART_PREDICTION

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

/* The inputs of a group's row, or 0 if it has none; and which of the table's it is, or else below 0. */
LEAF const double *group_row(const cuda_groups_job job, long row, long *member) {
    *member = row < job.shared.rows ? -1 : job.members[blockIdx.y * job.width + row - job.shared.rows];
    return row < job.shared.rows ? row_of(job.shared.inputs, row)
           : *member < 0         ? 0
                                 : row_of(job.table.inputs, *member);
}

/* The columns after the matrix's are the right sides. A block keeps to one column, whose inputs and constants
 * then take no thread's registers. Grid: (order / BLOCK_THREADS * (order + sides), groups). */
KERNEL(build_groups, cuda_groups_job) {
    const long order = job.shared.rows + job.width;
    const unsigned pieces = (unsigned)(order + BLOCK_THREADS - 1) / BLOCK_THREADS;
    const long row = blockIdx.x % pieces * BLOCK_THREADS + threadIdx.x, column = blockIdx.x / pieces;
    const long side = column - order, point = blockIdx.y * job.sides + side;
    if (row >= order || (side < 0 && row < column))
        return;
    long member;
    const double *b = side < 0 ? group_row(job, column, &member) : job.points ? row_of(job.points, point) : 0;
    const double *a = group_row(job, row, &member);
    double *out = side < 0 ? job.matrices + (blockIdx.y * order + column) * job.leading
                           : job.right_sides + point * job.leading;
    real entry = side >= 0 && !job.points && row == job.shared.rows + side ? 1.0 : 0.0;
    if (row == column) {
        entry = member >= 0 ? job.table.variance[member] + job.jitter : a ? job.nugget : 1.0;
        job.residuals[blockIdx.y * job.leading + row] =
            member >= 0 ? job.table.residual[member] : a ? job.shared.residual[row] : 0.0;
    }
    out[row] = entry; /* held across the pass, it makes a wide kernel spill */
    if (a && b)
        out[row] += covariance(a, b, side < 0 ? job.table.constants : job.point_constants);
}

/* A warp for each column. Grid: (columns / BLOCK_WARPS). */
KERNEL(column_dots, cuda_dots_job) {
    const unsigned column = blockIdx.x * BLOCK_WARPS + threadIdx.x / WARP;
    if (UNIFORM(column >= job.columns))
        return;
    const double *left = job.left + column * job.left_leading;
    const double *right = job.right + column / (unsigned)job.share * job.right_leading;
    real total = 0;
    for (long row = threadIdx.x % WARP; row < job.rows; row += WARP)
        total += left[row] * right[row];
    for (unsigned bit = 1; bit < WARP; bit *= 2)
        total += __shfl_xor_sync(WHOLE_WARP, total, bit);
    if (threadIdx.x % WARP == 0)
        job.out[column] = total;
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
