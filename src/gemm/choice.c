/* Who computes a product, and how its workspace is laid out. */
#include "gemm/choice.h"

#include <inttypes.h>

uint64_t take_workspace(gemm_choice *choice, int64_t batches, int64_t lines, int64_t pitch)
{
    uint64_t at = round_up(choice->workspace_bytes, SCRATCH_ALIGNMENT), size = (uint64_t)batches;
    bool fits = multiply_within_int64(&size, (uint64_t)lines) &&
                multiply_within_int64(&size, (uint64_t)pitch);
    choice->workspace_bytes = fits ? MIN(at + size, INT64_MAX) : INT64_MAX;
    return at;
}

gpu_status refuse_workspace(uint64_t needed, size_t most)
{
    if (needed >= INT64_MAX)
        return gpu_fail(GPU_ERR_INVALID, "the size of its workspace overflows; split the product");
    return gpu_fail(GPU_ERR_SCRATCH_LIMIT,
                    "it needs %" PRIu64 " bytes of workspace, and max_workspace_bytes is %zu",
                    needed, most);
}

gpu_status expect_within_workspace(const op_call *call, const gemm_preference *preference)
{
    if (call->scratch_peak <= preference->max_workspace_bytes)
        return GPU_OK;
    gpu_status status = refuse_workspace(call->scratch_peak, preference->max_workspace_bytes);
    return op_fail(call, status, "%s", gpu_last_error());
}

int64_t sums_pitch(const gemm_problem *problem)
{
    return 16 * (int64_t)ceil_div((uint64_t)problem->n, (uint64_t)run_length(problem->stored));
}

int64_t repacked_pitch(const gemm_problem *problem, const gemm_choice *choice)
{
    int bits = values_of[choice->decodes_first ? choice->units.type : problem->stored].bits;
    return (int64_t)round_up((uint64_t)problem->k, (uint64_t)choice->units.chunk_values) * bits / 8;
}

gemm_problem gemm_sums_problem(const gemm_problem *problem, gpu_location at)
{
    gemm_problem plain = {problem->stored, values_of[problem->stored].sum,
                          problem->batch,  problem->m,
                          problem->n,      problem->k,
                          .alpha = 1};
    int64_t pitch = sums_pitch(problem);
    plain.of[OF_A] = problem->of[OF_A];
    plain.of[OF_B] = problem->of[OF_B];
    plain.of[OF_D] = (gemm_matrix){at, {problem->m * pitch, pitch, value_bytes(plain.result)}};
    return plain;
}

bool has_aligned_runs(const gemm_problem *problem)
{
    const gemm_matrix *d = &problem->of[OF_D];
    int run = run_length(problem->stored);
    uint64_t offsets = d->at.offset | (uint64_t)(d->steps[BATCH_STEP] | d->steps[ROW_STEP]);
    return d->steps[COLUMN_STEP] == value_bytes(problem->result) && problem->n % run == 0 &&
           offsets % (uint64_t)(run * values_of[problem->result].bits / 8) == 0;
}

static gpu_status choose_vendor(gpu_device *device, const gemm_problem *problem,
                                const gemm_preference *preference, gemm_choice *choice)
{
    const gemm_library *library = device->backend->gemm_library;
    if (!library)
        return gpu_fail(GPU_ERR_UNSUPPORTED,
                        "cuBLAS does not run on %s; leave the provider to Tandem",
                        device->info.backend);
    bool as_tf32 = problem->stored == VALUE_F32 && preference->allow_tf32;
    size_t most = preference->max_workspace_bytes;
    *choice =
        (gemm_choice){.provider = GEMM_PROVIDER_CUBLAS,
                      .precision = values_of[as_tf32 ? VALUE_TF32 : problem->stored].precision,
                      .d_is_aligned = has_aligned_runs(problem)};
    gpu_status status = library->choose(device, problem, as_tf32, most, &choice->vendor);
    if (status == GPU_ERR_UNSUPPORTED) {
        /* It may still do the sums, and leave the epilogue to a kernel of ours. */
        choice->parts = 1;
        choice->sums_at = take_workspace(choice, problem->batch, problem->m, sums_pitch(problem));
        uint64_t used = round_up(choice->workspace_bytes, SCRATCH_ALIGNMENT);
        if (used > MIN(most, INT64_MAX))
            return refuse_workspace(choice->workspace_bytes, most);
        gemm_problem plain = gemm_sums_problem(problem, (gpu_location){0});
        status = library->choose(device, &plain, as_tf32, most - used, &choice->vendor);
    }
    if (status == GPU_OK && choice->vendor.workspace_bytes)
        choice->vendor_at = take_workspace(choice, 1, 1, (int64_t)choice->vendor.workspace_bytes);
    return status == GPU_ERR_UNAVAILABLE ? GPU_ERR_UNSUPPORTED : status;
}

/* In a large product of narrow values Tandem's kernel is nearly as fast as cuBLAS. It is the faster
 * where cuBLAS would send its sums through memory, or read operands that are not aligned. */
static bool may_outrun_vendor(const gemm_problem *problem)
{
    return values_of[problem->stored].bits <= 16 && MIN(problem->m, problem->n) >= REPACKING_LINES;
}

gpu_status gemm_choose(gpu_device *device, const gemm_problem *problem,
                       const gemm_preference *preference, gemm_choice *choice)
{
    gemm_provider wanted = preference->prefer_provider;
    if (wanted == GEMM_PROVIDER_CUBLAS)
        return choose_vendor(device, problem, preference, choice);
    /* cuBLAS cannot be kept from the matrix units of a device that poses as having none. */
    if (wanted != GEMM_PROVIDER_AUTO || !device->backend->gemm_library ||
        (device->hidden_capabilities & GPU_CAP_MATRIX))
        return choose_tiles(device, problem, preference, choice);
    gpu_status status = choose_vendor(device, problem, preference, choice);
    if (status == GPU_ERR_UNSUPPORTED || status == GPU_ERR_SCRATCH_LIMIT)
        return choose_tiles(device, problem, preference, choice);
    gemm_choice own;
    if (status == GPU_OK && may_outrun_vendor(problem) &&
        choose_tiles(device, problem, preference, &own) == GPU_OK &&
        own.provider == GEMM_PROVIDER_MATRIX &&
        (choice->parts || own.routes[OF_A].is_repacked || own.routes[OF_B].is_repacked))
        *choice = own;
    return status;
}
