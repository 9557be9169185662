/* The engine behind the ops. A job names its operands and gives a few lines of the kernel subset;
 * the engine merges axes, picks the widest accesses, and writes the kernel around those lines.
 *
 * The lines see each operand and scalar as a variable. f16, bf16 and fp8 are `float`, narrow
 * integers `int`, complex numbers `vec2` or `dvec2`, and outputs start at zero. They also see what
 * shaders/engine/values.glsl lists, and in rows and scans what folds.glsl does. */
#ifndef TANDEM_OPS_ENGINE_JOB_H
#define TANDEM_OPS_ENGINE_JOB_H

#include "ops/engine/call.h"
#include "ops/engine/views.h"

#define MAX_OPERANDS 14
#define MAX_SCALARS 10
#define MAX_SOURCES 8

/* The texts of the real_ functions, such as real_exp() and real_log1p(), for `op_job.sources`. */
extern const char fits_text[], exponentials_text[], special_text[];
#define MATH_SOURCES fits_text, exponentials_text, special_text

/* Adds a text with each REAL_OF(0.5) spelled out, as glslang cannot paste a suffix to a number. */
void spell_literals(const char *draft, bool is_f64, bytes *text);

typedef enum operand_role {
    ROLE_READ = 1,
    ROLE_WRITE = 2,
    ROLE_POSITION = 4,
    ROLE_ROW = 8,
    ROLE_TABLE = 16,
} operand_role;

typedef struct job_operand {
    const char *name; /* Static text, as are `otherwise` and `picked_by`. */
    unsigned role;
    /* It broadcasts to the job's space. If NULL, an input is the REAL `otherwise` or 0, an output
     * goes nowhere, and HAS_name is 0. */
    const gpu_tensor *view;
    const char *otherwise;
    bool raw; /* Its bits, as a uint, uvec2 or uvec4, whatever its type. */
    /* An earlier integer operand, whose value replaces the coordinate on `axis` of this view. One
     * out of range reads 0, writes nothing and, unless `quiet`, is reported. */
    const char *picked_by;
    int axis;
    bool quiet;
} job_operand;

/* Each takes a name, a view, and any further fields of an operand. */
#define OPERAND(variable, its_role, ...)                                                           \
    {                                                                                              \
#variable, its_role, .view = __VA_ARGS__                                                   \
    }
#define IN(variable, ...) OPERAND(variable, ROLE_READ, __VA_ARGS__)
#define OUT(variable, ...) OPERAND(variable, ROLE_WRITE, __VA_ARGS__)
#define UPDATE(variable, ...) OPERAND(variable, ROLE_READ | ROLE_WRITE, __VA_ARGS__)
/* An INDEX that costs no memory; see view_positions(). */
#define POSITION(variable, ...) OPERAND(variable, ROLE_POSITION, __VA_ARGS__)
/* One value for each row, seen outside the folds too. Its folded axes have length 1. */
#define ROW_IN(variable, ...) OPERAND(variable, ROLE_ROW | ROLE_READ, __VA_ARGS__)
#define ROW_OUT(variable, ...) OPERAND(variable, ROLE_ROW | ROLE_WRITE, __VA_ARGS__)
#define ROW_POSITION(variable, ...) OPERAND(variable, ROLE_ROW | ROLE_POSITION, __VA_ARGS__)
/* A tensor of a shape of its own, reached unchecked by INDEX coordinates: name_at(i, j),
 * name_put(i, j, value), name_length0, and for atomics name_address and name_index(i, j). */
#define TABLE(variable, ...) OPERAND(variable, ROLE_TABLE, __VA_ARGS__)

typedef enum scalar_kind {
    SCALAR_REAL,
    SCALAR_INDEX,
    SCALAR_I64,
    SCALAR_U64
} scalar_kind;

typedef struct job_scalar {
    const char *name;
    scalar_kind kind;
    double real;
    uint64_t bits;
} job_scalar;

#define REAL_SCALAR(variable, value)                                                               \
    {                                                                                              \
#variable, SCALAR_REAL, .real = (double)(value)                                            \
    }
#define INDEX_SCALAR(variable, value)                                                              \
    {                                                                                              \
#variable, SCALAR_INDEX, .bits = (uint64_t)(value)                                         \
    }
#define I64_SCALAR(variable, value)                                                                \
    {                                                                                              \
#variable, SCALAR_I64, .bits = (uint64_t)(value)                                           \
    }
#define U64_SCALAR(variable, value)                                                                \
    {                                                                                              \
#variable, SCALAR_U64, .bits = (uint64_t)(value)                                           \
    }

typedef struct op_job {
    /* Texts of shaders/. Each has functions and then, if any, blocks "KERNEL(name)\n{\n...\n}". */
    const char *sources[MAX_SOURCES];
    const char *kernel;  /* The name of such a block, as static text... */
    const char *body;    /* ...or else the lines themselves. */
    const char *defines; /* "NAME=value" words. */
    job_operand operands[MAX_OPERANDS];
    job_scalar scalars[MAX_SCALARS];
    const gpu_tensor *space; /* Whose shape is walked; by default the first operand's. */
    bool reports_indices;    /* The lines call REPORT_INDEX(value). */
    bool heavy;              /* They are so long that a thread should run them once. */

    /* For a map: a block that runs before the lines, once for each WIDTH elements (`lane` counts
     * them). It sees the first one's operands, and what it declares stays visible. If WIDTH is
     * above 1, every POSITION either stays the same or rises by 1 from a multiple of WIDTH. */
    const char *per_pack;

    unsigned folded; /* For rows and scans: the mask of the axes that make up a row. */
    int folds;       /* For rows: how many folds the lines make. */
    bool reversed;   /* For a scan. */

    /* For groups: as in gpu_kernel_params, and the same for all jobs that compile alike. */
    uint32_t resident_groups;
    uint64_t group_bytes; /* For groups that compute for long: as in kernel_launch_heavy(). */
} op_job;

/* Gives the job one more operand. */
static inline void job_add(op_job *job, job_operand added)
{
    job_operand *next = job->operands;
    while (next->name)
        next++;
    *next = added;
}

static inline void job_add_scalar(op_job *job, job_scalar added)
{
    job_scalar *next = job->scalars;
    while (next->name)
        next++;
    *next = added;
}

/* Runs the lines once for each element. They must not `return`. A job with no OUT or UPDATE may
 * define EVERY_THREAD, to use subgroups: its lines then also run where `is_inside` is false. */
gpu_status run_map(op_call *call, const op_job *job);

/* Runs the lines once for each row, in every thread that shares it. Their folds must not be within
 * a loop or a branch, and come before their EACH(). Needs OP_RUN(). */
gpu_status run_rows(op_call *call, const op_job *job);

/* The same for lines with one SCAN(), which goes through a row in row-major order. */
gpu_status run_scan(op_call *call, const op_job *job);

/* Runs the lines once in each thread of a grid of groups, where they may use barrier(). All the
 * operands are tables, and `threads` is at most most_group_threads(), a power of two. */
gpu_status run_groups(op_call *call, const op_job *job, uint32_t threads, uint64_t groups_x,
                      uint64_t groups_y);
uint32_t most_group_threads(const op_call *call);

/* An output that is a formula of a job's operands, summed over the axes where it broadcasts. */
typedef struct summed_output {
    const gpu_tensor *view; /* NULL if it is not wanted. */
    const char *formula;
} summed_output;

/* Takes a job with a space, inputs and no lines, and up to three outputs. Needs OP_RUN(). */
gpu_status run_summed(op_call *call, const op_job *job, const summed_output *outputs, int count);

#endif
