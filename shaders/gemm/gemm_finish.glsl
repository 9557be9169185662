// Adds up the parts of each run of sums, in order, and applies the epilogue.

void main()
{
    int m = int(NUMBER(SIZE_M)), n = int(NUMBER(SIZE_N));
    uint batch = group_id().y;
    uint64_t runs = uint64_t((n + RUN - 1) / RUN), index = global_id();
    if (index >= runs * uint(m))
        return;
    int row = int(index / runs), column = int(rem(index, runs)) * RUN;

    TOTAL totals[RUN];
    UNROLL for (int i = 0; i < RUN; i++)
        totals[i] = TOTAL(0);
    // Several loads are on their way at once.
    for (uint first = 0u; first < params.parts; first += 8u) {
        UNROLL_ON_GPU for (uint next = 0u; next < 8u; next++) {
            uvec4 run = uvec4(0u);
            if (first + next < params.parts)
                run = load_u32x4(params.sums, run_index(batch, first + next, params.parts, m, n, row, column));
            UNROLL for (int i = 0; i < RUN; i++)
                totals[i] += TOTAL(sum_in(run, i));
        }
    }
    DECLARE_EPILOGUE(how, batch, m, n)
    STORE_RESULTS(how, row, column, totals)
}
