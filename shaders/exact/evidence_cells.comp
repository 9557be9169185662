// Stages 3 to 6 of the evidence pipeline, a cell to a thread. evidence_drift.comp comes after the
// first step. Norms and drifts are never negative, so their differences cannot saturate.

#define RESIDUALS 1
#define WITNESSES 2
#define CONSENSUS 3

#define U 65536
#define LARGEST 0x7fffffff

int minus(uint a, int b)
{
    uint wrapped = a - uint(b);
    bool overflows = int((a ^ uint(b)) & (a ^ wrapped)) < 0;
    return int(overflows ? uint(LARGEST) + (a >> 31) : wrapped);
}

uint size_of(int a) { return min(a < 0 ? 0u - uint(a) : uint(a), uint(LARGEST)); }

uint when(bool holds, uint bit) { return holds ? 1u << bit : 0u; }

// Each array has the present window first, and repeats window 0 in place of those before it.
uint witnesses(uint window, int a, int b, INOUT_ARRAY(int, n, 7), INOUT_ARRAY(int, d, 4))
{
    int slew_size = abs(n[0] - n[1]), least = n[0], most = n[0], flips = 0, last_sign = 0;
    bool is_plateau = window >= 2u;
    UNROLL for (int i = 0; i < 6; i++) {
        int slew = n[i] - n[i + 1], its_sign = clamp(slew, -1, 1);
        flips += its_sign * last_sign < 0 ? 1 : 0;
        last_sign = slew != 0 ? its_sign : last_sign;
        if (i < 3)
            is_plateau = is_plateau && n[i] >= 5 * U && abs(slew) <= U;
        if (i < 5) {
            least = min(least, n[i]);
            most = max(most, n[i]);
        }
    }
    // Where window 0 is repeated, the ramp, the band exit, the recovery and the transient are false.
    uint mask = when(n[0] > 10 * U, 0u) | when(d[0] > 5 * U, 1u) |
                when(d[3] < d[2] && d[2] < d[1] && d[1] < d[0], 2u) | when(slew_size > 20 * U, 3u) |
                when(is_plateau, 4u) | when(window >= 5u && flips >= 3, 5u) |
                when(n[1] < 2 * U && n[0] > 4 * U, 6u) | when(b > U / 4, 7u) |
                when(a > 5 * U && b > U / 16, 8u) | when(d[0] > 0 && d[0] <= (n[0] - 1) / 4, 9u) |
                when(n[0] > 10 * U && b > 0, 10u) | when(d[0] > 3 * U && b > 0, 11u) |
                when(window >= 4u && most - least > 30 * U, 12u) | when(d[0] < d[1] && n[0] > 5 * U, 13u) |
                when(n[1] <= U && n[0] > 10 * U, 15u);
    return mask | when(mask == 0u && max(max(n[0], d[0]), slew_size) <= U, 14u);
}

void main()
{
    uint cell = uint(global_id());
    if (cell >= params.count)
        return;
    uint window = rem(cell, params.windows);
#define BEFORE(array, back) load_fixed_i32(array, uint64_t(cell - min(uint(back), window)))

#if STEP == RESIDUALS
    uvec2 given = load_u32x2(params.cells, uint64_t(cell));
    int a = minus(given.x, params.level_baseline), b = minus(given.y, params.fault_baseline);
    store_u32x2(params.residuals, uint64_t(cell), uvec2(uint(a), uint(b)));
    store_u32(params.norms, uint64_t(cell), min(size_of(a) + size_of(b), uint(LARGEST)));
#elif STEP == WITNESSES
    uvec2 residual = load_u32x2(params.residuals, uint64_t(cell));
    int n[7], d[4];
    UNROLL for (int i = 0; i < 7; i++)
        n[i] = BEFORE(params.norms, i);
    UNROLL for (int i = 0; i < 4; i++)
        d[i] = BEFORE(params.drifts, i);
    store_i32(params.signs, uint64_t(3u * cell), n[0]);
    store_i32(params.signs, uint64_t(3u * cell + 1u), d[0]);
    store_i32(params.signs, uint64_t(3u * cell + 2u), n[0] - n[1]);
    store_u32(params.masks, uint64_t(cell), witnesses(window, int(residual.x), int(residual.y), n, d));
#else
    uint own = bit_count(uint(BEFORE(params.masks, 0))), trailing = own;
    UNROLL for (uint back = 1u; back < 5u; back++) {
        uint earlier = bit_count(uint(BEFORE(params.masks, back)));
        trailing += back <= window ? earlier : 0u;
    }
    store_u32x2(params.consensus, uint64_t(cell), uvec2(own, trailing));
#endif
}
