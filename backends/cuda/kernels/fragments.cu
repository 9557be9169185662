// What both of CUDA's engines have: sums as mma.sync and wgmma lay them out, and tiles with the
// 128-byte swizzle, which asynchronous copies fill. shaders/tiles/products.glsl says what an engine
// defines. A team is a warp, and a fragment of sums is 16 by 16.

// The swizzle is of address bits, so tiles start on multiples of its period.
extern __shared__ __align__(1024) uvec4 pool[];

#define SUM_LENGTH 8
#define ROW_LENGTH 2
template <class T, int N> struct Held {
    T at[N];
};
typedef Held<SUM, SUM_LENGTH> SUMS;
typedef Held<SUM, ROW_LENGTH> ROWS;
#if UNIT_f64
typedef Held<double, 2> LEFT, RIGHT;
#else
typedef Held<uint, 4> LEFT, RIGHT;
#endif

int lane() { return threadIdx.x % 32; }
int team_across() { return threadIdx.x / 32 % TEAMS_ACROSS; }
int team_down() { return threadIdx.x / 32 / TEAMS_ACROSS; }

#define AT(fragment, e) fragment.at[e]
#define ROW_OF(rows, e) rows.at[(e) / 2 % 2]
#define FIND_PLACES
#define ROW_AT(e) (lane() / 4 + (e) / 2 % 2 * 8)
#define COLUMN_AT(e) (lane() % 4 * 2 + (e) % 2 + (e) / 4 * 8)
#define TEAM_ANY(vote) __any_sync(~0u, vote)

// A tile is blocks of 8 chunks a row, one block after another.
int place(Tile tile, uint row, uint chunk)
{
    return tile.start + (chunk / 8 * tile.rows + row) * 8 + ((chunk ^ row) & 7);
}

uint shared_address(int index) { return uint(__cvta_generic_to_shared(pool)) + 16 * index; }

#if COPIES_AHEAD
// Writes zeros, and reads nothing, unless `is_inside`.
void start_copy(int index, gpu_address from, bool is_inside)
{
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(shared_address(index)),
                 "l"(from), "r"(is_inside ? 16 : 0)
                 : "memory");
}
#define START_COPY start_copy
#define END_FETCHES asm volatile("cp.async.commit_group;" ::: "memory");
#define AWAIT_FETCHES(batches_left) asm volatile("cp.async.wait_group %0;" ::"n"(batches_left) : "memory");
#endif

void store_sums(Tile tile, int row, int column, const SUMS &sums)
{
    struct alignas(2 * sizeof(SUM)) Pair {
        SUM first, second;
    };
    UNROLL for (int e = 0; e < SUM_LENGTH; e += 2) {
        uint at = column + COLUMN_AT(e);
        Pair *run = reinterpret_cast<Pair *>(&pool[place(tile, row + ROW_AT(e), at / RUN)]);
        run[at % RUN / 2] = {sums.at[e], sums.at[e + 1]};
    }
}

#if UNIT_f16
#define OPERAND_TYPE "f16"
#elif UNIT_bf16
#define OPERAND_TYPE "bf16"
#elif UNIT_i8
#define OPERAND_TYPE "s8"
#elif UNIT_u8
#define OPERAND_TYPE "u8"
#else
#define OPERAND_TYPE "tf32"
#endif
// The end of an instruction's shape, and its types.
#if UNIT_BITS == 16
#define SIGNATURE(layouts) "k16" layouts ".f32." OPERAND_TYPE "." OPERAND_TYPE
#elif UNIT_BITS == 8
#define SIGNATURE(layouts) "k32" layouts ".s32." OPERAND_TYPE "." OPERAND_TYPE
#else
#define SIGNATURE(layouts) "k8" layouts ".f32." OPERAND_TYPE "." OPERAND_TYPE
#endif
#if SUM_i32
#define SUM_TYPE "s32"
#define UPDATED(sum) "+r"(sum)
#else
#define SUM_TYPE "f32"
#define UPDATED(sum) "+f"(sum)
#endif

#ifdef FOLD_START
// A thread holds the same places of a left fragment as of a fragment of sums.
void as_left(LEFT &left, const SUMS &sums)
{
    UNROLL for (int i = 0; i < 4; i++)
        asm("cvt.rn." OPERAND_TYPE "x2.f32 %0, %1, %2;"
            : "=r"(left.at[i])
            : "f"(sums.at[2 * i + 1]), "f"(sums.at[2 * i]));
}
#define BEGIN_HOLDING
#define HOLD(lefts, sums, count) UNROLL for (int f = 0; f < (count); f++) as_left(lefts[f], sums[f]);

// Four neighbouring lanes hold a row.
void fold_rows(ROWS &rows, bool by_maximum)
{
    UNROLL for (int i = 0; i < 2 * ROW_LENGTH; i++) {
        float &own = rows.at[i % 2], other = __shfl_xor_sync(~0u, own, 1 + i / 2);
        own = by_maximum ? max(own, other) : own + other;
    }
}
#endif
