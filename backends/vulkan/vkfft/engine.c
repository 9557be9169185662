/* The vkfft engine: loads a program, from the cache if it is there, and runs its passes. */
#include "vulkan/vkfft/program.h"

#include "fft/factors.h"
#include "kernel/cache.h"

#include <inttypes.h>
#include <string.h>

/* VkFFT takes a length with a larger prime factor by Bluestein's algorithm. */
#define LARGEST_RADER_PRIME 16384

typedef struct vkfft_plan {
    dense_plan base;
    bytes kernels; /* Of gpu_kernel *. */
    bytes tables;  /* Of gpu_buffer *. */
    bytes passes;  /* Of program_pass. */
    uint64_t workspace_bytes;
} vkfft_plan;

static void destroy_plan(gpu_object *object)
{
    vkfft_plan *plan = (vkfft_plan *)object;
    object_list_free(&plan->kernels);
    object_list_free(&plan->tables);
    bytes_free(&plan->passes);
}

static gpu_status load_table(vkfft_plan *plan, const void *data, size_t size)
{
    gpu_device *device = plan->base.object.device;
    gpu_buffer **table = object_list_add(&plan->tables);
    if (!table)
        return fail_host_memory();
    plan->base.table_bytes += size;
    GPU_TRY(gpu_buffer_alloc(device, size, table));
    return gpu_buffer_write(device->setup_stream, *table, 0, data, size);
}

static gpu_status load_pass(vkfft_plan *plan, const program_pass *pass)
{
    int direction = direction_index((fft_direction)pass->direction);
    plan->base.passes[direction]++;
    for (int i = 0; i < MAX_BINDINGS; i++)
        if (pass->bindings[i] == USE_WORKSPACE)
            plan->base.workspace_bytes[direction] = plan->workspace_bytes;
    bytes_add(&plan->passes, pass, sizeof *pass);
    return bytes_check(&plan->passes);
}

static gpu_status load_chunk(vkfft_plan *plan, const chunk_header *chunk)
{
    const void *data = chunk + 1;
    if (chunk->kind == CHUNK_TABLE)
        return load_table(plan, data, chunk->size);
    if (chunk->kind == CHUNK_PASS)
        return load_pass(plan, data);
    if (chunk->kind == CHUNK_WORKSPACE_SIZE) {
        memcpy(&plan->workspace_bytes, data, sizeof plan->workspace_bytes);
        return GPU_OK;
    }
    gpu_kernel **kernel = object_list_add(&plan->kernels);
    return kernel ? vkfft_compile_shader(plan->base.object.device, data, kernel)
                  : fail_host_memory();
}

static gpu_status load_program(vkfft_plan *plan, const bytes *program)
{
    for (size_t at = 0; at < program->size;) {
        const chunk_header *chunk = (const chunk_header *)(program->data + at);
        GPU_TRY(load_chunk(plan, chunk));
        at += sizeof *chunk + round_up(chunk->size, CHUNK_ALIGNMENT);
    }
    /* The tables must be in place before any other stream reads them. */
    return plan->tables.size ? gpu_stream_wait(plan->base.object.device->setup_stream) : GPU_OK;
}

/* Some tables are computed on the device, so its driver is part of the key. */
static void describe(const gpu_device_info *info, const dense_problem *problem, bytes *key)
{
    vkfft_name_version(key);
    bytes_print(key, "%s, %s\n%u %u", info->name, info->driver, info->max_shared_bytes,
                info->max_group_threads);
    for (int axis = 0; axis < 3; axis++)
        bytes_print(key, " %u", info->max_group_size[axis]);
    bytes_print(key, "\nf64 %d, real %d, in place %d, normalize %d, directions %u, %" PRId64,
                problem->f64, problem->real, problem->in_place, problem->normalize,
                problem->directions, problem->batch);
    for (int axis = 0; axis < problem->rank; axis++)
        bytes_print(key, " x %" PRId64, problem->lengths[axis]);
}

/* VkFFT would spend minutes and gigabytes on its tables before it named the workspace. */
static gpu_status check_padding(const gpu_device *device, const dense_problem *problem)
{
    uint64_t most = MIN(device->info.max_buffer_bytes, UINT32_MAX);
    for (int axis = 0; axis < problem->rank; axis++) {
        int64_t length = problem->lengths[axis], rest = length;
        bool is_halved = problem->real && axis + 1 == problem->rank && length % 2 == 0;
        uint64_t padded =
            (uint64_t)((is_halved ? length : 2 * length) - 1) * (problem->f64 ? 16 : 8);
        if (padded <= most)
            continue;
        while (smallest_factor(rest) < rest)
            rest /= smallest_factor(rest);
        if (rest > LARGEST_RADER_PRIME)
            return gpu_fail(GPU_ERR_UNSUPPORTED,
                            "vkfft: the length %" PRId64 " needs %" PRIu64
                            " bytes of workspace or more, and it can have %" PRIu64,
                            length, padded, most);
    }
    return GPU_OK;
}

static gpu_status make_plan(gpu_device *device, const dense_problem *problem, dense_plan **out)
{
    uint64_t size = (uint64_t)problem->batch * dense_bytes(problem, true);
    if (size > UINT32_MAX)
        return gpu_fail(GPU_ERR_UNSUPPORTED,
                        "vkfft: a transform of %" PRIu64 " bytes is past its limit of 4 GiB", size);
    GPU_TRY(check_padding(device, problem));
    vkfft_plan *plan = object_create(device, sizeof *plan, destroy_plan);
    if (!plan)
        return fail_host_memory();
    *out = &plan->base;

    bytes key = {0}, program = {0};
    describe(&device->info, problem, &key);
    bool cached = cache_load(&key, &program);
    gpu_status status = cached ? GPU_OK : vkfft_make_program(device, problem, &program);
    if (status == GPU_OK)
        status = load_program(plan, &program);
    if (status == GPU_OK && !cached)
        cache_store(&key, program.data, program.size);
    bytes_free(&key);
    bytes_free(&program);
    return status == GPU_OK ? GPU_OK : gpu_fail(status, "vkfft: %s", gpu_last_error());
}

static gpu_status execute(gpu_stream *stream, dense_plan *base, fft_direction direction,
                          const dense_places *places)
{
    const vkfft_plan *plan = (const vkfft_plan *)base;
    gpu_kernel *const *kernels = (gpu_kernel *const *)plan->kernels.data;
    gpu_buffer *const *tables = (gpu_buffer *const *)plan->tables.data;
    const program_pass *passes = (const program_pass *)plan->passes.data;
    const gpu_location given[USE_FIRST_TABLE] = {[USE_INPUT] = places->input,
                                                 [USE_OUTPUT] = places->output,
                                                 [USE_WORKSPACE] = places->workspace};
    for (size_t i = 0; i < plan->passes.size / sizeof *passes; i++) {
        if (passes[i].direction != direction)
            continue;
        gpu_location bindings[MAX_BINDINGS];
        for (int binding = 0; binding < MAX_BINDINGS; binding++) {
            uint32_t use = passes[i].bindings[binding];
            bindings[binding] = use < USE_FIRST_TABLE
                                    ? given[use]
                                    : (gpu_location){tables[use - USE_FIRST_TABLE], 0};
        }
        GPU_TRY(vkfft_launch(stream, kernels[passes[i].shader], &passes[i], bindings));
    }
    return GPU_OK;
}

const fft_library vkfft_library = {
    .name = "vkfft",
    .normalizes = true,
    /* Its shaders index with 32 bits, and its workspace can be four times the data. */
    .max_batch_bytes = GIB,
    .plan = make_plan,
    .execute = execute,
};
