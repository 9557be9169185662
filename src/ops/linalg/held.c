/* Fitting columns into a group's registers, and launching the kernels of held_columns.glsl. */
#include "ops/linalg/reflectors.h"

/* These count a thread's registers. A team grows until its members' share of a column is the usual
 * one, or it is a whole subgroup. */
#define USUAL_SHARE_WORDS 16
#define MOST_SHARE_WORDS 32
#define MOST_HELD_WORDS 64
#define SPARE_WORDS 32

/* A core's registers are in four banks, which each take whole subgroups. */
#define CORE_WORDS 65536
#define CORE_THREAD_GRAIN 128
#define MOST_RESIDENT_THREADS 1024

/* Each column of a thread makes the factoring kernel a turn longer. */
#define MOST_THREAD_COLUMNS 4
#define SMALLEST_TEAM 4
#define LARGEST_TEAM 32
#define FEWEST_THREADS 32
/* A thread that cannot shuffle takes a third of this. The staged vectors take another third of the
 * group's shared memory, which leaves room for several groups on a core. */
#define THREAD_SHARED_BYTES 64
#define STAGE_SHARE 3
#define MOST_STAGED 16
/* What op_launch_heavy() takes for a byte. */
#define PRODUCTS_PER_BYTE 8

extern const char held_columns_text[];

typedef struct held_layout {
    int team, threads;
    int rows, columns; /* Of one thread. */
    bool fits;
} held_layout;

/* Lengths are rounded up to these, so that few kernels serve them all. */
static int length_class(int64_t length)
{
    static const int classes[] = {8, 16, 32, 48, 64, 96, 128, 256, 512, 1024};
    size_t at = 0;
    while (at + 1 < COUNT_OF(classes) && classes[at] < length)
        at++;
    return classes[at];
}

static int words_of(const gpu_tensor *matrices)
{
    return (int)(gpu_dtype_size(matrices->dtype) / sizeof(uint32_t));
}

static held_layout lay_out(const op_call *call, const gpu_tensor *matrices)
{
    const gpu_device_info *info = &op_device(call)->info;
    int rows = length_class(matrices->shape[DOWN_AXIS]), words = words_of(matrices);
    int lanes = (int)info->subgroup_size, team = SMALLEST_TEAM;
    while (rows * words > team * USUAL_SHARE_WORDS && 2 * team <= MIN(lanes, LARGEST_TEAM))
        team *= 2;
    int thread_rows = (rows + team - 1) / team, share = thread_rows * words;
    bool fits = rows >= matrices->shape[DOWN_AXIS] && share <= MOST_SHARE_WORDS;

    int most_threads =
        (int)MIN(most_group_threads(call), info->max_shared_bytes / THREAD_SHARED_BYTES);
    int columns = length_class(matrices->shape[ACROSS_AXIS]);
    int most_columns = MIN(MOST_HELD_WORDS / share, MOST_THREAD_COLUMNS);
    int threads = FEWEST_THREADS;
    while ((threads < lanes || threads / team * most_columns < columns) &&
           2 * threads <= most_threads)
        threads *= 2;
    int needed = (int)ceil_div((uint64_t)columns, (uint64_t)(threads / team));
    return (held_layout){team, threads, thread_rows, MIN(needed, most_columns), fits};
}

static int64_t group_columns(const held_layout *layout)
{
    return layout->threads / layout->team * layout->columns;
}

int64_t held_columns(const op_call *call, const gpu_tensor *matrices)
{
    held_layout layout = lay_out(call, matrices);
    return layout.fits ? group_columns(&layout) : 0;
}

static uint32_t resident_groups(int threads, int thread_words)
{
    int fitting = CORE_WORDS / thread_words / CORE_THREAD_GRAIN * CORE_THREAD_GRAIN;
    return (uint32_t)(MIN(fitting, MOST_RESIDENT_THREADS) / threads);
}

/* Completes and runs a job whose first operands are the result and tau. */
static gpu_status launch(op_call *call, op_job job, const held_layout *layout, int staged,
                         uint64_t groups_x, uint64_t groups_y)
{
    const gpu_tensor *result = job.operands[0].view, *tau = job.operands[1].view;
    char defines[128];
    snprintf(defines, sizeof defines, "%s TEAM=%d TEAM_BITS=%d ROWS=%d COLUMNS=%d STAGED=%d",
             complex_define(result), layout->team, bits_to_count(layout->team), layout->rows,
             layout->columns, staged);
    job.defines = defines;
    job.sources[0] = reflectors_text;
    job.sources[1] = held_columns_text;

    int share = layout->rows * words_of(result), held = share * layout->columns;
    job.resident_groups = resident_groups(layout->threads, held + share + SPARE_WORDS);
    job.group_bytes = (uint64_t)(layout->threads * held) *
                      (2 * sizeof(uint32_t) + 2 * (uint64_t)tau->shape[1] / PRODUCTS_PER_BYTE);
    return run_groups(call, &job, (uint32_t)layout->threads, groups_x, groups_y);
}

gpu_status factor_held(op_call *call, const gpu_tensor *result, const gpu_tensor *tau,
                       const gpu_tensor *source)
{
    const held_layout layout = lay_out(call, result);
    const op_job job = {
        .kernel = "factor_held",
        .operands = {TABLE(result, result), TABLE(tau, tau), TABLE(source, source)}};
    return launch(call, job, &layout, 2, (uint64_t)result->shape[MATRIX_AXIS], 1);
}

gpu_status reflect_held(op_call *call, const gpu_tensor *result, const gpu_tensor *source,
                        const reflectors *given)
{
    const held_layout layout = lay_out(call, result);
    const op_job job = {
        .kernel = "reflect_held",
        .operands = {TABLE(result, result), TABLE(tau, &given->tau),
                     TABLE(source, source ? source : result), TABLE(vectors, &given->vectors)},
        .scalars = {INDEX_SCALAR(is_of_identity, !source), INDEX_SCALAR(ascends, given->ascends),
                    INDEX_SCALAR(conjugates_vectors, given->conjugates_vectors),
                    INDEX_SCALAR(conjugates_tau, given->conjugates_tau),
                    INDEX_SCALAR(lies_by_rows, lies_by_rows(&given->vectors))}};
    size_t vector_bytes = (size_t)(layout.team * layout.rows) * gpu_dtype_size(result->dtype);
    size_t staged =
        MIN(op_device(call)->info.max_shared_bytes / STAGE_SHARE / vector_bytes, MOST_STAGED);
    return launch(call, job, &layout, (int)MAX(staged, 1),
                  ceil_div((uint64_t)result->shape[ACROSS_AXIS], (uint64_t)group_columns(&layout)),
                  (uint64_t)result->shape[MATRIX_AXIS]);
}
