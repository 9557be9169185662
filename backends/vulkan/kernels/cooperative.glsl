// The engine of VK_KHR_cooperative_matrix: a team is a subgroup. Which of a fragment's values a lane
// holds is the driver's secret, so whatever depends on that goes through the team's own corner of
// the pool. shaders/tiles/products.glsl says what an engine defines.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require

LARGE_SHARED(uvec4, pool, POOL_CHUNKS);

// glslang 15 has no bf16. A kernel that wants it is written in f16, and this copy of a number
// declares the capabilities by which spirv_make_strict() knows to swap them.
#if UNIT_bf16
#extension GL_EXT_spirv_intrinsics : require
spirv_instruction(extensions = ["SPV_KHR_bfloat16"], capabilities = [5116, 5118], id = 83) uint declaring(uint number);
// The swap takes every use of the type, so true f16 values are converted in integers.
#define quick_f16_bits f16_bits
#define quick_f16_from_bits f16_from_bits
#define quick_f16x2_from_bits f16x2_from_bits
#else
#define declaring(number) (number)
#endif

#if UNIT_BITS == 16
#define OPERAND float16_t
#define HELD_SUM float
#elif UNIT_i8
#define OPERAND int8_t
#define HELD_SUM int
#else
#define OPERAND uint8_t
#define HELD_SUM uint
#endif
#define LEFT coopmat<OPERAND, gl_ScopeSubgroup, FRAG_M, FRAG_K, gl_MatrixUseA>
#define RIGHT coopmat<OPERAND, gl_ScopeSubgroup, FRAG_K, FRAG_N, gl_MatrixUseB>
#define SUMS_OF(type) coopmat<type, gl_ScopeSubgroup, FRAG_M, FRAG_N, gl_MatrixUseAccumulator>
#define SUMS SUMS_OF(HELD_SUM)
#define BY_ROW gl_CooperativeMatrixLayoutRowMajor
#define BY_COLUMN gl_CooperativeMatrixLayoutColumnMajor

#define SUM_LENGTH SUMS(0).length()
#define AT(fragment, e) fragment[e]
#define ROWS SUMS
#define ROW_LENGTH SUM_LENGTH
#define ROW_OF AT
#define TEAM_ANY subgroupAny
// NVIDIA's compiler copies every fragment that a branch may change, which costs more than scaling it.
#define SCALES_ALWAYS
#define scale_rows(sums, rows) sums = sums * rows
#define FILL_ROWS(rows, value) rows = ROWS(value);

int team_across() { return int(gl_SubgroupID % uint(TEAMS_ACROSS)); }
int team_down() { return int(declaring(gl_SubgroupID) / uint(TEAMS_ACROSS)); }

// A spare chunk after each row puts the next in other banks.
#define PAIRS_ROWS
int pitch_of(Tile tile) { return tile.chunks + 1; }
int place(Tile tile, int row, int chunk) { return tile.start + row * pitch_of(tile) + chunk; }

int fragment_place(Tile tile, int line, int step)
{
    return tile.is_transposed ? place(tile, step * FRAG_K, int(uint(line) / uint(CHUNK_VALUES)))
                              : place(tile, line, step * (FRAG_K / CHUNK_VALUES));
}

// A load's layout must be a constant.
#define DEFINE_LOAD(name, Fragment, usual_layout, other_layout) \
    void name(out Fragment fragment, Tile tile, int line, int step) \
    { \
        if (tile.is_transposed) \
            coopMatLoad(fragment, pool, fragment_place(tile, line, step), pitch_of(tile), other_layout); \
        else \
            coopMatLoad(fragment, pool, fragment_place(tile, line, step), pitch_of(tile), usual_layout); \
    }
DEFINE_LOAD(load_left, LEFT, BY_ROW, BY_COLUMN)
DEFINE_LOAD(load_right, RIGHT, BY_COLUMN, BY_ROW)

void multiply(inout SUMS sums, LEFT left, RIGHT right) { sums = coopMatMulAdd(left, right, sums); }

void store_sums(Tile tile, int row, int column, SUMS sums)
{
    coopMatStore(sums, pool, place(tile, row, int(uint(column) / uint(RUN))), pitch_of(tile), BY_ROW);
}

#ifdef FOLD_START
// lavapipe's lanes run in step, and it takes a subgroup's barrier for one of the whole group.
#if ON_CPU
#define team_barrier subgroupMemoryBarrierShared
#else
#define team_barrier subgroupBarrier
#endif

#define CORNER_PITCH (FRAG_N / RUN)
int corner() { return FOLD_START + int(gl_SubgroupID) * FRAG_M * CORNER_PITCH; }

SUMS load_corner()
{
    SUMS loaded;
    team_barrier();
    coopMatLoad(loaded, pool, corner(), CORNER_PITCH, BY_ROW);
    team_barrier();
    return loaded;
}

// Each sum's number within its fragment, in row-major order.
SUMS find_places()
{
    [[unroll]] for (int first = 0; first < FRAG_M * CORNER_PITCH; first += SUBGROUP_LANES) {
        int chunk = first + int(gl_SubgroupInvocationID);
        if (chunk < FRAG_M * CORNER_PITCH)
            pool[corner() + chunk] = floatBitsToUint(vec4(0, 1, 2, 3) + float(RUN * chunk));
    }
    return load_corner();
}
#define FIND_PLACES SUMS places = find_places();
#define ROW_AT(e) int(uint(places[e]) / uint(FRAG_N))
#define COLUMN_AT(e) int(uint(places[e]) % uint(FRAG_N))

void fold_rows(inout ROWS rows, bool by_maximum)
{
    coopMatStore(rows, pool, corner(), CORNER_PITCH, BY_ROW);
    team_barrier();
    for (int row = int(gl_SubgroupInvocationID); row < FRAG_M; row += SUBGROUP_LANES) {
        int first = corner() + row * CORNER_PITCH;
        vec4 folded = uintBitsToFloat(pool[first]);
        [[unroll]] for (int chunk = 1; chunk < CORNER_PITCH; chunk++) {
            vec4 next = uintBitsToFloat(pool[first + chunk]);
            folded = by_maximum ? max(folded, next) : folded + next;
        }
        folded = by_maximum ? max(folded, folded.yxwz) : folded + folded.yxwz;
        folded = by_maximum ? max(folded, folded.zwxy) : folded + folded.zwxy;
        [[unroll]] for (int chunk = 0; chunk < CORNER_PITCH; chunk++)
            pool[first + chunk] = floatBitsToUint(folded);
    }
    rows = load_corner();
}

#if HOLDS_WEIGHTS
// Whether each lane holds the same places of a left fragment as of one of sums, as on NVIDIA's.
bool layouts_agree;
#define EVEN_SHARE (FRAG_M * FRAG_N / SUBGROUP_LANES)

void as_left_through_corner(out LEFT left, SUMS sums)
{
    SUMS_OF(OPERAND) rounded = SUMS_OF(OPERAND)(sums);
    coopMatStore(rounded, pool, corner(), CORNER_PITCH, BY_ROW);
    team_barrier();
    coopMatLoad(left, pool, corner(), CORNER_PITCH, BY_ROW);
    team_barrier();
}

void compare_layouts()
{
    FIND_PLACES
    LEFT of_left;
    as_left_through_corner(of_left, places);
    bool agree = of_left.length() == EVEN_SHARE && SUM_LENGTH == EVEN_SHARE;
    [[unroll]] for (int e = 0; e < EVEN_SHARE; e++)
        agree = agree && float(of_left[e]) == places[e];
    layouts_agree = subgroupAll(agree);
}
#define BEGIN_HOLDING compare_layouts();

#define HOLD(lefts, sums, count) \
    if (layouts_agree) { \
        [[unroll]] for (int f = 0; f < (count); f++) { \
            lefts[f] = LEFT(0); \
            [[unroll]] for (int e = 0; e < EVEN_SHARE; e++) \
                lefts[f][e] = OPERAND(sums[f][e]); \
        } \
    } else { \
        [[unroll]] for (int f = 0; f < (count); f++) \
            as_left_through_corner(lefts[f], sums[f]); \
    }
#else
void store_as_left(Tile tile, int row, int column, SUMS sums)
{
    SUMS_OF(OPERAND) rounded = SUMS_OF(OPERAND)(sums);
    coopMatStore(rounded, pool, place(tile, row, int(uint(column) / uint(CHUNK_VALUES))), pitch_of(tile), BY_ROW);
}
#endif
#endif
