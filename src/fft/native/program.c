/* Compiling a program: its passes' sources, each distinct one once, and then its tables. */
#include "fft/native/launch.h"

#include "core/tasks.h"
#include "fft/native/generate.h"
#include "kernel/kernel.h"

#include <stdlib.h>
#include <string.h>

/* Indices stay in 32 bits up to this length, with room for what the layers compute from them. */
#define NARROW_LENGTH (INT64_C(1) << 28)

typedef struct compilation {
    native_program *program;
    const char *functions;
    table_store tables;
    bytes sources; /* Of gpu_kernel_params, which own their source. */
} compilation;

void program_begin(native_program *program, gpu_device *device, bool f64, const native_style *style)
{
    program->device = device;
    machine model = describe_machine(device, f64, style);
    program->build = start_builder(&model);
}

static bool needs_wide_indices(const pass *work)
{
    int64_t longest = 0;
    for (int i = 0; i < work->nest.count; i++) {
        const loop *one = &work->nest.loops[i];
        longest = MAX(longest, one->length * MAX(one->weight[SOURCE], one->weight[TARGET]));
    }
    for (port_index end = SOURCE; end <= TARGET; end++) {
        const port *its = &work->ports[end];
        for (int i = 0; i < its->layer_count; i++) {
            int axis = its->layers[i].axis;
            int64_t extent = axis < 0 ? 0 : its->memory.extents[axis];
            longest = MAX(longest, MAX(its->layers[i].length, extent == UNBOUNDED ? 0 : extent));
        }
    }
    return longest > NARROW_LENGTH;
}

static gpu_status add_launch(compilation *state, const machine *device, const pass *work,
                             bytes *launches)
{
    tile plan;
    plan_tile(device, work, &plan);
    writer out =
        writer_start(device->f64, device->style.wide || needs_wide_indices(work), &state->tables);
    write_kernel(&out, &plan, state->functions);
    writer_finish(&out);

    launch made = describe_launch(work, device->f64);
    made.thread_bytes = (uint32_t)(2 * plan.points / plan.threads * device->value_bytes);
    const gpu_kernel_params *known = (const gpu_kernel_params *)state->sources.data;
    size_t count = state->sources.size / sizeof *known;
    while (made.kernel < count && !out.source.failed &&
           strcmp(known[made.kernel].source, out.source.data) != 0)
        made.kernel++;
    gpu_kernel_params params =
        GPU_KERNEL_PARAMS(.name = "fft", .source = out.source.data,
                          .fields = made.has_functions ? GPU_TEXT(PASS_FIELDS; USER_FIELDS;)
                                                       : GPU_TEXT(PASS_FIELDS;),
                          .group_size = {(uint32_t)plan.threads}, .relaxed_math = true,
                          .large_shared_bytes =
                              (uint32_t)(plan.shared_elements * exchanged_bytes(device, &plan)),
                          .resident_groups = (uint32_t)plan.resident_groups);
    bool failed = out.source.failed, is_new = made.kernel == count && !failed;
    if (is_new)
        bytes_add(&state->sources, &params, sizeof params);
    if (!is_new || state->sources.failed)
        bytes_free(&out.source);
    bytes_add(launches, &made, sizeof made);
    return failed || state->sources.failed ? fail_host_memory() : bytes_check(launches);
}

/* An inverse's passes are often the forward ones with another sign and scale, which are not in the
 * source. If the padding differs, the source is only written twice. */
static const launch *find_twin(const native_program *program, const pass *work, size_t position)
{
    if (position >= (size_t)program_passes(program, 0))
        return NULL;
    const char *first = program->sequences[0].passes.data + position * sizeof *work;
    bool same = memcmp(first, (const char *)work, offsetof(pass, scale)) == 0;
    return same ? (const launch *)program->launches[0].data + position : NULL;
}

static gpu_status add_twin(const launch *twin, const pass *work, bool f64, bytes *launches)
{
    launch made = describe_launch(work, f64);
    made.kernel = twin->kernel;
    made.thread_bytes = twin->thread_bytes;
    bytes_add(launches, &made, sizeof made);
    return bytes_check(launches);
}

static sequence *sequence_at(native_program *program, int index)
{
    return index < PROGRAM_SEQUENCES ? &program->sequences[index] : &program->build.setup;
}

static gpu_status write_sources(compilation *state)
{
    native_program *program = state->program;
    const machine *device = &program->build.device;
    for (int index = 0; index <= PROGRAM_SEQUENCES; index++) {
        const bytes *passes = &sequence_at(program, index)->passes;
        bytes *launches = &program->launches[index];
        for (size_t i = 0; i < passes->size / sizeof(pass); i++) {
            const pass *work = (const pass *)passes->data + i;
            const launch *twin = find_twin(program, work, i);
            GPU_TRY(twin ? add_twin(twin, work, device->f64, launches)
                         : add_launch(state, device, work, launches));
        }
    }
    for (int index = 0; index <= PROGRAM_SEQUENCES; index++)
        bytes_free(&sequence_at(program, index)->passes);
    return bytes_check(&state->tables.entries);
}

static gpu_status upload_tables(native_program *program, const bytes *tables)
{
    size_t computed = program->build.computed_bytes;
    if (!computed && !tables->size)
        return GPU_OK;
    gpu_stream *stream = program->device->setup_stream;
    GPU_TRY(gpu_buffer_alloc(program->device, computed + tables->size, &program->constants));
    GPU_TRY(gpu_buffer_write(stream, program->constants, computed, tables->data, tables->size));
    return gpu_stream_flush(stream);
}

/* A device's first upload takes as long as loading cached kernels does, so they run side by side.
 * The upload keeps the calling thread, since it may take the caller's lock on a queue, and
 * its failure hides no kernel's. */
static gpu_status load_part(void *context, size_t index)
{
    const compilation *state = context;
    native_program *program = state->program;
    if (index == 0)
        return upload_tables(program, &state->tables.contents);
    return kernel_create_generated(program->device,
                                   (const gpu_kernel_params *)state->sources.data + index - 1,
                                   BY_LIBRARY, (gpu_kernel **)program->kernels.data + index - 1);
}

static gpu_status load_kernels_and_tables(compilation *state)
{
    native_program *program = state->program;
    size_t count = state->sources.size / sizeof(gpu_kernel_params);
    for (size_t i = 0; i < count; i++)
        object_list_add(&program->kernels);
    GPU_TRY(bytes_check(&program->kernels));
    GPU_TRY(run_tasks(load_part, state, 1 + count));
    gpu_kernel **kernels = (gpu_kernel **)program->kernels.data;
    for (int index = 0; index <= PROGRAM_SEQUENCES; index++) {
        const launch *all = (const launch *)program->launches[index].data;
        for (int i = 0; i < program_passes(program, index); i++)
            kernels[all[i].kernel]->thread_bytes = all[i].thread_bytes;
    }
    return GPU_OK;
}

static gpu_status compute_constants(const native_program *program)
{
    gpu_location places[PLACE_COUNT] = {0};
    return run_launches(program->device->setup_stream, program,
                        &program->launches[PROGRAM_SEQUENCES], &program->build.setup, places);
}

gpu_status program_compile(native_program *program, const char *functions)
{
    compilation state = {program, functions};
    /* The sources have real numbers in them. */
    void *locale = os_locale_use_c();
    gpu_status status = write_sources(&state);
    os_locale_restore(locale);
    if (status == GPU_OK)
        status = load_kernels_and_tables(&state);
    if (status == GPU_OK)
        status = compute_constants(program);
    /* Even after a failure, so that the stream lets go of the tables. */
    if (program->constants) {
        gpu_status waited = gpu_stream_wait(program->device->setup_stream);
        status = status == GPU_OK ? waited : status;
    }
    const gpu_kernel_params *sources = (const gpu_kernel_params *)state.sources.data;
    for (size_t i = 0; i < state.sources.size / sizeof *sources; i++)
        free((void *)sources[i].source);
    bytes_free(&state.sources);
    tables_free(&state.tables);
    return status;
}

int program_passes(const native_program *program, int index)
{
    return (int)(program->launches[index].size / sizeof(launch));
}

void program_free(native_program *program)
{
    for (int index = 0; index <= PROGRAM_SEQUENCES; index++)
        bytes_free(&program->launches[index]);
    for (int index = 0; index < PROGRAM_SEQUENCES; index++)
        bytes_free(&program->sequences[index].passes);
    builder_free(&program->build);
    object_list_free(&program->kernels);
    object_release(program->constants);
    *program = (native_program){0};
}
