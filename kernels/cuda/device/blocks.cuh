/* Many small models, such as Vecchia's blocks, each built, factored and pulled back in shared memory.
 *
 * Let K = L L', X = L^-1 and z = X r, and let the first g rows be given. Their own factor is the corner of L,
 * so the likelihood less theirs takes the rows from g on, and with x[k] for the rows of X
 *
 *     2 W = d d' + d a' + a d' - the sum over k >= g of x[k] x[k]'
 *
 * where a, the given rows' alpha, is the sum of z[k] x[k] below g, and d is that from g on.
 *
 * The triangle is packed by rows, each with one more place after its diagonal. Two rows of r' lie below K. */
#ifdef PART_BLOCKS

SHARED_ARRAY(triangle);

LEAF double *packed_row(int row) {
    return triangle + (row + 1) * (row + 2) / 2;
}

/* Pairs are numbered along the rows of the lower triangle. */
LEAF int row_of_pair(int pair) {
    return (int)((sqrt(8.0 * pair + 1) - 1) / 2);
}

LEAF void build_triangle(const cuda_model *model, int rows) {
    for (int pair = threadIdx.x; pair < rows * (rows + 1) / 2; pair += BLOCK_THREADS) {
        const int row = row_of_pair(pair), column = pair - row * (row + 1) / 2;
        const real entry =
            covariance(row_of(model->inputs, row), row_of(model->inputs, column), model->constants);
        packed_row(row)[column] = row == column ? entry + model->variance[row] : entry;
    }
    for (int row = threadIdx.x; row < rows; row += BLOCK_THREADS)
        packed_row(rows)[row] = packed_row(rows + 1)[row] = model->residual[row];
    __syncthreads();
}

/* Leaves L below the diagonal, K on it, 1 / L[j][j] after it, and z in the two last rows. Each thread works
 * out the pivot for itself, from numbers that it loads anyway, so a column takes one barrier. A pivot that is
 * not positive makes every later one NaN. */
LEAF void factor_triangle(int rows) {
    for (int column = 0; column < rows; column++) {
        const double *pivot_row = packed_row(column);
        for (int row = column + threadIdx.x; row < rows + 2; row += BLOCK_THREADS) {
            double *own = packed_row(row);
            real entry = own[column], pivot = pivot_row[column];
            for (int k = 0; k < column; k++) {
                entry -= own[k] * pivot_row[k];
                pivot -= pivot_row[k] * pivot_row[k];
            }
            own[column + (row == column)] = (row == column ? 1.0 : entry) / sqrt(pivot);
        }
        __syncthreads();
    }
}

LEAF void summarize_triangle(cuda_summary *out, int rows, int given) {
    real logarithms = 0, squares = 0, diagonal = 0;
    for (int row = threadIdx.x; row < rows; row += BLOCK_THREADS) {
        const real whitened = packed_row(rows)[row];
        logarithms -= row < given ? 0.0 : log(packed_row(row)[row + 1]);
        squares += row < given ? 0.0 : whitened * whitened;
        diagonal += packed_row(row)[row];
    }
    write_summary(out, logarithms, squares, diagonal, 0);
}

/* Back substitution turns the rows from g on into those of X, and the two last into a and d. Entry j goes to
 * place j + 1, which the step before was the last to read; X's diagonal is there already. */
LEAF void invert_last_rows(int rows, int given) {
    for (int column = rows - 1; column >= 0; column--) {
        const int first = column < given ? given : column + 1;
        for (int row = first + threadIdx.x; row < rows + 2; row += BLOCK_THREADS) {
            double *own = packed_row(row);
            real entry = row == (column < given ? rows : rows + 1) ? own[column] : 0.0;
            for (int k = column + 1; k <= row && k < rows; k++)
                entry -= own[k + 1] * packed_row(k)[column];
            own[column + 1] = entry * packed_row(column)[column + 1];
        }
        __syncthreads();
    }
}

/* For row >= column. */
LEAF real twice_w(int row, int column, int rows, int given) {
    const double *a = packed_row(rows) + 1, *d = packed_row(rows + 1) + 1;
    real total = d[row] * (d[column] + a[column]) + a[row] * d[column];
    for (int k = row < given ? given : row; k < rows; k++)
        total -= packed_row(k)[row + 1] * packed_row(k)[column + 1];
    return total;
}

/* Grid: (1, models), with cuda_triangle_bytes of shared memory. */
KERNEL(fused_block, cuda_wave_job) {
    const cuda_model *model = job.models + blockIdx.y;
    const int rows = (int)model->rows, given = (int)model->given;
    build_triangle(model, rows);
    factor_triangle(rows);
    summarize_triangle(job.summaries + blockIdx.y, rows, given);
    double *sums = claim_sums(job.sums, blockIdx.y, CONSTANT_SLOTS);
    if (model->wants == WANTS_VALUE)
        return;
    invert_last_rows(rows, given);
    const double *d = packed_row(rows + 1) + 1;
    for (int row = threadIdx.x; row < rows; row += BLOCK_THREADS) {
        job.vectors[blockIdx.y * job.leading + row] = d[row];
        job.w_diagonals[blockIdx.y * job.leading + row] = twice_w(row, row, rows, given) / 2;
    }
    const int pairs = model->wants == WANTS_GRADIENT ? rows * (rows + 1) / 2 : 0;
    for (int first = threadIdx.x / WARP * WARP; UNIFORM(first < pairs); first += BLOCK_THREADS) {
        const int pair = first + threadIdx.x % WARP;
        int row = 0, column = 0;
        real weight = 0, to_trace = 0, to_alpha_sum = 0;
        if (pair < pairs) {
            row = row_of_pair(pair);
            column = pair - row * (row + 1) / 2;
            weight = twice_w(row, column, rows, given);
            if (row == column) {
                to_trace = weight *= 0.5;
                to_alpha_sum = d[row];
            }
        }
        pull_to_constants(sums, row_of(model->inputs, row), row_of(model->inputs, column), model->constants,
                          weight, to_trace, to_alpha_sum);
    }
}

#endif
