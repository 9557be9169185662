/* From a job to a kernel and its parameters. Only the engine's own files include this. */
#ifndef TANDEM_OPS_ENGINE_PLAN_H
#define TANDEM_OPS_ENGINE_PLAN_H

#include "ops/engine/job.h"

/* The folded axes and the others each keep one of length 1 if they have none. */
#define MAX_PLAN_AXES (GPU_MAX_RANK + 1)
#define WIDEST_ACCESS 16
/* Counts and offsets below this fit an int, with room for threads that overshoot. */
#define NARROW_LIMIT (INT64_C(1) << 30)

/* How an operand's values for one pack lie in memory. */
typedef enum pack_access {
    ACCESS_APART,
    ACCESS_TOGETHER,
    ACCESS_SAME
} pack_access;

typedef struct operand_form {
    const char *name, *otherwise;
    uint16_t moving; /* The axes on which its stride is not 0. */
    uint8_t role, access;
    uint8_t part, parts; /* A value is so many numbers of that type; 0 if it is absent. */
    uint8_t picked_by;   /* One more than that operand's place. */
    uint8_t table_rank;
    bool quiet;
    bool held; /* A row loads it once for all its folds. */
} operand_form;

/* A #define of the skeleton's. */
typedef struct form_setting {
    const char *name;
    int64_t value;
} form_setting;

/* With the job's `body` and `defines`, all that the kernel's text depends on, and so its key. */
typedef struct kernel_form {
    const char *skeleton, *sources[MAX_SOURCES], *kernel, *per_pack;
    form_setting settings[10];
    operand_form operands[MAX_OPERANDS];
    const char *scalar_names[MAX_SCALARS];
    uint8_t scalar_kinds[MAX_SCALARS];
    uint8_t operand_count, scalar_count;
    uint8_t inner_rank; /* Packs are numbered along these first axes, and rows along the rest. */
    uint8_t rank;
    uint8_t width, items; /* A thread takes `items` packs of `width` elements at once. */
    uint16_t threads;
    bool wide, f64, narrow, reports, has_rows;
} kernel_form;

typedef struct plan_axis {
    int64_t length;
    int64_t strides[MAX_OPERANDS];
} plan_axis;

/* A value that the skeleton itself reads from `params`. */
typedef struct plan_count {
    const char *name;
    int64_t value;
} plan_count;

typedef struct job_plan {
    kernel_form form;
    const op_job *job;
    plan_axis axes[MAX_PLAN_AXES]; /* The fastest first. */
    /* What numbers run over on each axis: packs or tiles, where the axis counts elements. */
    int64_t extents[MAX_PLAN_AXES];
    int leader;                    /* The operand whose layout matters most. */
    int64_t skipped[MAX_OPERANDS]; /* Elements from the start of each view to the first. */
    plan_count counts[6];
    gpu_location partials; /* Of a row that several groups share. */
    uint64_t groups[2];
} job_plan;

static inline const gpu_tensor *job_space(const op_job *job)
{
    return job->space ? job->space : job->operands[0].view;
}

static inline size_t element_size(const operand_form *form)
{
    return gpu_dtype_size((gpu_dtype)form->part) * form->parts;
}

/* Whether it is in memory, with a value for each element of the space. */
static inline bool is_walked(const operand_form *form)
{
    return form->parts && !(form->role & (ROLE_POSITION | ROLE_ROW | ROLE_TABLE));
}

/* A power of two. Beyond 512, teams would need more shared memory than some devices have. */
static inline uint32_t plan_most_threads(const gpu_device *device)
{
    uint32_t most = MIN(device->info.max_group_threads, device->info.max_group_size[0]);
    return most >= 512 ? 512 : most >= 256 ? 256 : BUILTIN_GROUP_THREADS;
}

/* Sorts and merges the axes, those of `inner` apart from the rest. `in_order` keeps the former's.
 */
void plan_axes(job_plan *plan, const gpu_device *device, const op_job *job, unsigned inner,
               bool in_order);

/* Then sets the width, at most `widest`, and what follows from it. */
void plan_packs(job_plan *plan, int widest);

/* The product of the extents of axes `first` to `end`. */
int64_t plan_extent(const job_plan *plan, int first, int end);

/* Sets or replaces a #define, or a value of `params`, by a static name. */
void plan_setting(job_plan *plan, const char *name, int64_t value);
void plan_value(job_plan *plan, const char *name, int64_t value);

/* Compiles the plan's kernel if it is new, and launches it. */
gpu_status plan_launch(op_call *call, const job_plan *plan);

/* The kernel's whole text. */
gpu_status write_job_kernel(const job_plan *plan, bytes *text);

/* Its macros that find, load and store operands; and those of tables, with their functions. */
void write_access_macros(const kernel_form *form, bytes *text);
void write_table_functions(const kernel_form *form, bytes *text);

/* The type of an operand's variable. */
const char *value_type(const operand_form *form);

/* One load or store of `count` neighbouring values at `address`, to or from array[first...]. */
void write_load(const operand_form *form, int count, const char *address, const char *array,
                const char *first, bytes *text);
void write_store(const operand_form *form, int count, const char *address, const char *array,
                 const char *first, bytes *text);

#endif
