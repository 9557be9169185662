/* Has VkFFT plan a problem, and writes down what it would run. */
#include "vulkan/vkfft/standin.h"

#define malloc(size) standin_allocate_or_escape(1, size)
#define calloc standin_allocate_or_escape
#define free standin_free
#include <vkFFT.h>
#undef malloc
#undef calloc
#undef free

#define VENDOR_NVIDIA 0x10DE
#define VENDOR_AMD 0x1002
#define FREE_TABLE_POINTS 4096

/* Raise this whenever the same problem would give another program. */
#define PROGRAM_FORMAT 2

void vkfft_name_version(bytes *key)
{
    bytes_print(key, "VkFFT %d, program format %d\n", VkFFTGetVersion(), PROGRAM_FORMAT);
}

/* VkFFT keeps pointers into this. */
typedef struct planning {
    standin state;
    VkFFTApplication application;
    /* Its `buffer` holds the spectrum or the output. Its `inputBuffer` is the other, if any. */
    standin_buffer main, other;
    VkBuffer main_handle, other_handle;
    pfUINT main_bytes, other_bytes;
    struct {
        VkPhysicalDevice physical_device;
        VkDevice device;
        VkQueue queue;
        VkCommandPool pool;
        VkFence fence;
        VkCommandBuffer commands;
    } unused;
    uint32_t shader_count, table_count;
} planning;

/* Vulkan lets sin and cos be off by 2^-11; only these two vendors' are known to be close. Even
 * there tables cut the error by 40%. They are free for short powers of two, and cost up to 10%
 * elsewhere. */
static bool wants_twiddle_tables(uint32_t vendor, const dense_problem *problem)
{
    int64_t points = 1;
    for (int axis = 0; axis < problem->rank; axis++)
        points *= problem->lengths[axis];
    return (vendor != VENDOR_NVIDIA && vendor != VENDOR_AMD) || FREE_TABLE_POINTS % points == 0;
}

static VkFFTConfiguration configure(planning *plan, const dense_problem *problem)
{
    plan->main_bytes = (uint64_t)problem->batch * dense_bytes(problem, true);
    plan->other_bytes = (uint64_t)problem->batch * dense_bytes(problem, false);
    plan->main_handle = (VkBuffer)&plan->main;
    plan->other_handle = (VkBuffer)&plan->other;
    uint32_t vendor = ((const vk_device *)plan->state.device->impl)->adapter.properties.vendorID;
    VkFFTConfiguration settings = {
        .FFTdim = (pfUINT)problem->rank,
        .numberBatches = (pfUINT)problem->batch,
        .doublePrecision = problem->f64,
        .performR2C = problem->real,
        .normalize = problem->normalize,
        .makeForwardPlanOnly = problem->directions == FFT_FORWARD,
        .makeInversePlanOnly = problem->directions == FFT_INVERSE,
        .useLUT = wants_twiddle_tables(vendor, problem),
        /* Packing two real rows into one transform would mix errors and NaNs across a batch. */
        .disableMergeSequencesR2C = problem->real && problem->rank == 1,
        .bufferSize = &plan->main_bytes,
        .isInputFormatted = !problem->in_place,
        .inverseReturnToInputBuffer = !problem->in_place && problem->real,
        .inputBufferSize = &plan->other_bytes,
        .isCompilerInitialized = 1,
        .physicalDevice = &plan->unused.physical_device,
        .device = &plan->unused.device,
        .queue = &plan->unused.queue,
        .commandPool = &plan->unused.pool,
        .fence = &plan->unused.fence,
    };
    /* Through addresses, its kernel for this length is 3% slower on an H200; with fewer threads it
     * is 8% faster. */
    if (vendor == VENDOR_NVIDIA && problem->rank == 1 && problem->lengths[0] == 8192 &&
        !problem->f64 && !problem->real)
        settings.maxThreadsNum = MIN(256, plan->state.device->info.max_group_threads);
    for (int axis = 0; axis < problem->rank; axis++)
        settings.size[axis] = (pfUINT)problem->lengths[problem->rank - 1 - axis];
    return settings;
}

static gpu_status outcome(const planning *plan, VkFFTResult result)
{
    if (plan->state.status != GPU_OK || result == VKFFT_SUCCESS)
        return plan->state.status;
    if (result == VKFFT_ERROR_MALLOC_FAILED)
        return fail_host_memory();
    return gpu_fail(GPU_ERR_UNSUPPORTED, "VkFFT declines it with %s", getVkFFTErrorString(result));
}

static void add_chunk(bytes *program, chunk_header header, const void *data)
{
    static const char padding[CHUNK_ALIGNMENT];
    bytes_add(program, &header, sizeof header);
    bytes_add(program, data, header.size);
    bytes_add(program, padding, round_up(header.size, CHUNK_ALIGNMENT) - header.size);
}

static uint32_t number_buffer(planning *plan, standin_buffer *buffer, bytes *program)
{
    if (buffer && !buffer->use && buffer->contents) {
        add_chunk(program, (chunk_header){CHUNK_TABLE, 0, buffer->size}, buffer->contents);
        buffer->use = USE_FIRST_TABLE + plan->table_count++;
    }
    return buffer ? buffer->use : USE_NOTHING;
}

static gpu_status add_direction(planning *plan, const dense_problem *problem,
                                fft_direction direction, bytes *program)
{
    bool spectrum_is_input = problem->real && direction == FFT_INVERSE && !problem->in_place;
    plan->main.use = spectrum_is_input ? USE_INPUT : USE_OUTPUT;
    plan->other.use = spectrum_is_input ? USE_OUTPUT : USE_INPUT;
    VkFFTLaunchParams launch = {.commandBuffer = &plan->unused.commands,
                                .buffer = &plan->main_handle,
                                .inputBuffer = problem->in_place ? NULL : &plan->other_handle};
    plan->state.dispatches.size = 0;
    GPU_TRY(
        outcome(plan, VkFFTAppend(&plan->application, direction == FFT_FORWARD ? -1 : 1, &launch)));

    const standin_dispatch *dispatches = (const standin_dispatch *)plan->state.dispatches.data;
    for (size_t i = 0; i < plan->state.dispatches.size / sizeof *dispatches; i++) {
        standin_shader *shader = dispatches[i].shader;
        if (!shader->number) {
            add_chunk(program, (chunk_header){CHUNK_SHADER, 0, strlen(shader->source) + 1},
                      shader->source);
            shader->number = ++plan->shader_count;
        }
        program_pass pass = dispatches[i].pass;
        pass.direction = direction;
        pass.shader = shader->number - 1;
        for (int binding = 0; binding < MAX_BINDINGS; binding++)
            pass.bindings[binding] = number_buffer(plan, dispatches[i].bindings[binding], program);
        if (pass.bindings[WRITTEN_BINDING] == USE_INPUT && !spectrum_is_input)
            return gpu_fail(GPU_ERR_UNSUPPORTED, "VkFFT would overwrite the input");
        add_chunk(program, (chunk_header){CHUNK_PASS, 0, sizeof pass}, &pass);
    }
    return GPU_OK;
}

static gpu_status write_program(planning *plan, const dense_problem *problem, bytes *program)
{
    const VkBuffer *temporary = plan->application.configuration.tempBuffer;
    standin_buffer *workspace = temporary ? (standin_buffer *)*temporary : NULL;
    uint64_t workspace_bytes = workspace ? workspace->size : 0;
    if (workspace)
        workspace->use = USE_WORKSPACE;
    if (workspace_bytes > UINT32_MAX)
        return gpu_fail(GPU_ERR_UNSUPPORTED, "VkFFT would need a workspace of 4 GiB or more");
    add_chunk(program, (chunk_header){CHUNK_WORKSPACE_SIZE, 0, sizeof workspace_bytes},
              &workspace_bytes);
    for (fft_direction direction = FFT_FORWARD; direction <= FFT_INVERSE; direction++)
        if (problem->directions & direction)
            GPU_TRY(add_direction(plan, problem, direction, program));
    return bytes_check(program);
}

static gpu_status run_vkfft(planning *plan, const dense_problem *problem, bytes *program)
{
    if (setjmp(plan->state.escape))
        return plan->state.status;
    GPU_TRY(outcome(plan, initializeVkFFT(&plan->application, configure(plan, problem))));
    return write_program(plan, problem, program);
}

gpu_status vkfft_make_program(gpu_device *device, const dense_problem *problem, bytes *program)
{
    planning *plan = calloc(1, sizeof *plan);
    if (!plan)
        return fail_host_memory();
    standin_begin(&plan->state, device);
    /* VkFFT prints its constants by the locale. */
    void *locale = os_locale_use_c();
    gpu_status status = run_vkfft(plan, problem, program);
    os_locale_restore(locale);
    /* The application holds nothing but the stand-in's memory, so this deletes it too. */
    standin_end(&plan->state);
    free(plan);
    return status;
}
