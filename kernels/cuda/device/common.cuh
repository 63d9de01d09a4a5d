/* Kernels that every part has. */

/* Grid: (items, slots / SLOT_GROUP). */
KERNEL(gather, cuda_gather_job) {
    const long slot = blockIdx.y * SLOT_GROUP + threadIdx.x % SLOT_GROUP;
    const double *sums = job.sums + blockIdx.x * job.warps * job.slots + slot;
    real total = 0;
    for (long warp = threadIdx.x / SLOT_GROUP; warp < job.warps; warp += BLOCK_THREADS / SLOT_GROUP)
        total += sums[warp * job.slots];
    total = block_total(total, SLOT_GROUP);
    if (threadIdx.x < SLOT_GROUP)
        job.totals[blockIdx.x * job.slots + slot] = total;
}

/* Grid: (columns). */
KERNEL(copy_block, cuda_copy_job) {
    double *__restrict__ to = job.to + blockIdx.x * job.to_leading;
    const double *__restrict__ from = job.from + (job.picks ? job.picks[blockIdx.x] : (long)blockIdx.x) * job.from_leading;
    const real scale = job.scales ? job.scales[blockIdx.x] : 1.0;
    for (long row = threadIdx.x; row < job.rows; row += BLOCK_THREADS)
        to[row] = scale * from[row];
}

/* Grid: (columns, matrices). */
KERNEL(set_identity, cuda_identity_job) {
    double *column = job.matrices + blockIdx.y * job.stride + blockIdx.x * job.leading;
    const long one = job.ones ? job.ones[blockIdx.x] : (long)blockIdx.x;
    for (long row = threadIdx.x; row < job.rows; row += BLOCK_THREADS)
        column[row] = row == one ? 1.0 : 0.0;
}
