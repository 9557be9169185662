// Rows of blocks times vectors. A team of threads takes ROWS rows and VECTORS vectors, and each of
// them one piece of those in a turn, so that what it decodes and what it loads are both reused.
//
// The vectors are f32 times VECTOR_SCALE, arranged as [line][quad][LINE_PIECES][4], so that
// neighbouring threads read neighbouring chunks. After the quads of a piece's values comes one with
// the unscaled sum of each run.
// If ROUTED, a group's vector, matrix, result and factor are those of a route, as moe_routes.glsl
// reads it.

#define BLOCK_PIECES (BLOCK_VALUES / (16 * RUNS))
#define LINE_QUADS ((4 * RUNS + 1) * LINE_PIECES)
#define RESULTS (ROWS * VECTORS)
#define EACH_OF(name, count) UNROLL for (int name = 0; name < (count); name++)

// A spare word in every 32 puts the teams' sums in other banks.
shared float partials[RESULTS * GROUP_THREADS + RESULTS * GROUP_THREADS / 32u];
uint padded(uint index) { return index + index / 32u; }

// The code of a run's value i, times 2^(shift - 24). Masked codes are subnormal f16 values already,
// and one mask serves two. `each_half` is 0x10001, from a parameter so that no compiler splits that.
float fraction_in(Run run, int i, uint each_half)
{
    uint pair = word_in(run.codes, i >> 2) >> 8 * (i & 1) & CODE_MASK * each_half << run.shift;
#if TANDEM_CONVERTS_F16 || TANDEM_QUICK_F16
    vec2 both = quick_f16x2_from_bits(pair);
#else
    vec2 both = vec2(float(pair & 0xffffu), float(pair >> 16)) * 5.9604644775390625e-8f;
#endif
    return (i & 2) == 0 ? both.x : both.y;
}

void main()
{
    uint team_bits = params.team_bits, team_size = 1u << team_bits, teams = GROUP_THREADS >> team_bits;
    uint member = local_index() & (team_size - 1u), team = local_index() >> team_bits;
    uint top = group_id().y * teams * uint(ROWS), first_vector = group_id().x * uint(VECTORS);
    gpu_address matrix = params.weights;
#if ROUTED
    Route route = route_in(load_route(params.routes, int(first_vector)));
    matrix += gpu_address(int64_t(max(route.expert, 0)) * params.expert_step);
    first_vector = uint(route.source);
#endif

    // Past the end, the last row or vector is read again.
    gpu_address blocks[ROWS], lines[VECTORS];
    EACH_OF(r, ROWS) {
        int64_t row = int64_t(min(top + team * uint(ROWS) + uint(r), params.rows - 1u));
        blocks[r] = matrix + gpu_address(row * params.row_step) + uint64_t(member / uint(BLOCK_PIECES) * uint(BLOCK_BYTES));
    }
    EACH_OF(v, VECTORS) {
        uint quad = member / uint(LINE_PIECES) * uint(LINE_QUADS) + rem(member, uint(LINE_PIECES));
        lines[v] = params.vectors + uint64_t(min(first_vector + uint(v), params.vector_count - 1u)) * params.vector_step +
                   uint64_t(16u * quad);
    }

    // A team covers whole blocks and lines, so a thread keeps its place in them.
    int piece = int(rem(member, uint(BLOCK_PIECES)));
    float sums[RESULTS];
    EACH_OF(i, RESULTS)
        sums[i] = 0.0f;
    for (uint next = member; next < params.pieces; next += team_size) {
        UNROLL_ON_GPU for (int run = 0; run < RUNS; run++) {
            Run runs[ROWS];
            EACH_OF(r, ROWS)
                runs[r] = read_run(blocks[r], piece, run, 0);
            float dots[RESULTS];
            EACH_OF(i, RESULTS)
                dots[i] = 0.0f;
            EACH_OF(quad, 4) {
                uvec4 quads[VECTORS];
                EACH_OF(v, VECTORS)
                    quads[v] = load_fixed_u32x4(lines[v], uint64_t((4 * run + quad) * LINE_PIECES));
                EACH_OF(i, 4) EACH_OF(r, ROWS) {
                    float fraction = fraction_in(runs[r], 4 * quad + i, params.each_half);
                    EACH_OF(v, VECTORS)
                        dots[v * ROWS + r] = fma(fraction, sum_in(quads[v], i), dots[v * ROWS + r]);
                }
            }
            EACH_OF(v, VECTORS) EACH_OF(r, ROWS) {
                int i = v * ROWS + r;
                float total = sum_in(load_fixed_u32x4(lines[v], uint64_t(4 * RUNS * LINE_PIECES)), run);
                float restored = float(1 << (24 - runs[r].shift)) / VECTOR_SCALE;
#if HAS_BASE
                sums[i] = fma(runs[r].scale, dots[i] * restored, fma(runs[r].base, total, sums[i]));
#else
                sums[i] = fma(runs[r].scale, fma(dots[i], restored, -float(CODE_ZERO) * total), sums[i]);
#endif
            }
        }
        EACH_OF(r, ROWS)
            blocks[r] += uint64_t(team_size / uint(BLOCK_PIECES) * uint(BLOCK_BYTES));
        EACH_OF(v, VECTORS)
            lines[v] += uint64_t(team_size / uint(LINE_PIECES) * uint(16 * LINE_QUADS));
    }

    // Each result's parts lie side by side, and one thread adds them up.
    EACH_OF(v, VECTORS) EACH_OF(r, ROWS)
        partials[padded((((uint(v) * teams + team) * uint(ROWS) + uint(r)) << team_bits) + member)] = sums[v * ROWS + r];
    barrier();
    for (uint result = local_index(); result < teams * uint(RESULTS); result += GROUP_THREADS) {
        float total = 0.0f;
        for (uint part = 0u; part < team_size; part += uint(LINE_PIECES)) {
            uint place = padded((result << team_bits) + part);
            float some = 0.0f;
            EACH_OF(i, LINE_PIECES)
                some += partials[place + uint(i)];
            total += some;
        }
        uint row = top + (result & (teams * uint(ROWS) - 1u));
#if ROUTED
        int vector = route.target;
        total = routed(route, total);
#else
        int vector = int(first_vector + (result << team_bits) / (GROUP_THREADS * uint(ROWS)));
        vector = vector < int(params.vector_count) ? vector : -1;
#endif
        gpu_address at = params.results + gpu_address(vector * params.result_steps[0] + int64_t(row) * params.result_steps[1]);
        if (vector >= 0 && row < params.rows)
            store_bits(at, RESULT_BITS, lone(encode_result(total)));
    }
}
