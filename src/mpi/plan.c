/* Making plans. Whatever can fail on one process alone is followed by a verdict of all. */
#include "mpi/plan.h"

#include "mpi/transport.h"

#include <tandem/device.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void drop_schedules(fft_mpi_plan *plan)
{
    for (size_t i = 0; i < COUNT_OF(plan->schedules); i++)
        schedule_free(&plan->schedules[i]);
    local_plans_free(&plan->transforms);
    plan->needs = (footprint){plan->needs.pinned};
}

static void free_plan(fft_mpi_plan *plan)
{
    if (!plan)
        return;
    /* MPI may yet write to the buffers of a plan that it broke. */
    if (!plan->broken)
        pipeline_close(&plan->pipe);
    drop_schedules(plan);
    free(plan->stated.holdings);
    free(plan);
}

static gpu_status measure_buffers(const gpu_device *device, fft_mpi_plan *plan)
{
    gpu_device_info info = GPU_DEVICE_INFO();
    GPU_TRY(gpu_device_get_info(device, &info));
    for (side which = SIGNAL; which < SIDES; which++) {
        size_t size = plan->buffer_bytes[which] = callers_bytes(&plan->stated, which);
        if (size > info.max_buffer_bytes)
            return gpu_fail(GPU_ERR_UNSUPPORTED,
                            "fft: a box of %zu bytes is past the largest buffer of %s, %" PRIu64
                            " bytes; use more processes",
                            size, info.name, info.max_buffer_bytes);
    }
    return GPU_OK;
}

static gpu_status begin_plan(gpu_device *device, const team *all, const fft_mpi_params *params,
                             fft_mpi_plan **out)
{
    if (!device || !params || !out)
        return gpu_fail(GPU_ERR_INVALID, "fft_mpi_plan_create: %s is NULL",
                        !device   ? "device"
                        : !params ? "params"
                                  : "out");
    fft_mpi_plan *plan = *out = calloc(1, sizeof *plan);
    if (!plan)
        return fail_host_memory();
    plan->all = *all;
    problem *stated = &plan->stated;
    *stated = (problem){.me = all->me,
                        .processes = all->size,
                        .holdings = calloc((size_t)all->size, sizeof(holding))};
    if (!stated->holdings)
        return fail_host_memory();
    GPU_TRY(read_problem(params, stated));
    GPU_TRY(measure_buffers(device, plan));
    return choose_transport(device, stated->params.transport, &plan->needs.pinned);
}

static gpu_status learn_holdings(const team *all, problem *stated)
{
    transform of_rank_0 = stated->task;
    MPI_TRY(MPI_Bcast, &of_rank_0, sizeof of_rank_0, MPI_BYTE, 0, all->comm);
    GPU_TRY(agree(all, check_same_transform(&stated->task, &of_rank_0)));
    MPI_TRY(MPI_Allgather, &stated->mine, sizeof(holding), MPI_BYTE, stated->holdings,
            sizeof(holding), MPI_BYTE, all->comm);
    GPU_TRY(agree(all, check_no_overlap(stated)));
    return agree(all, check_no_holes(stated));
}

static gpu_status agree_on_route(const team *all, const problem *stated, route *way)
{
    extremes fingerprints;
    gpu_status status = find_route(stated, way);
    GPU_TRY(compare_notes(all, status, route_fingerprint(way, all->size), &fingerprints));
    if (fingerprints.least != fingerprints.most)
        return gpu_fail(GPU_ERR_MISMATCH, "fft: the processes planned different exchanges; run the "
                                          "same release of libtandem_mpi on all");
    return GPU_OK;
}

static gpu_status make_schedules(fft_mpi_plan *plan, const route *way)
{
    drop_schedules(plan);
    for (fft_direction direction = FFT_FORWARD; direction <= FFT_INVERSE; direction++) {
        if (!(plan->stated.task.directions & direction))
            continue;
        schedule *list = SCHEDULE_OF(plan, direction);
        GPU_TRY(make_schedule(&plan->stated, way, direction, plan->chunks, list));
        footprint_add(&plan->needs, list);
    }
    return GPU_OK;
}

static gpu_status compile_schedules(gpu_device *device, fft_mpi_plan *plan)
{
    size_t limit = plan->stated.mine.workspace_limit;
    size_t left = limit - MIN(footprint_bytes(&plan->needs), limit);
    /* Where the default limit cannot be met, there is no point in starving the transforms. */
    if (!plan->stated.params.workspace_limit)
        left = MAX(left, scratch_allowance(&plan->stated));
    for (fft_direction direction = FFT_FORWARD; direction <= FFT_INVERSE; direction++)
        GPU_TRY(compile_schedule(device, &plan->stated, direction, left,
                                 SCHEDULE_OF(plan, direction), &plan->transforms));
    return GPU_OK;
}

static gpu_status vote_on_chunks(const fft_mpi_plan *plan, gpu_status status, size_t scratch,
                                 bool *enough)
{
    extremes votes;
    bool content =
        !plan->exchanges || has_enough_chunks(&plan->stated, &plan->needs, scratch, plan->chunks);
    GPU_TRY(compare_notes(&plan->all, status, content, &votes));
    *enough = votes.least;
    return GPU_OK;
}

/* Takes the fewest chunks that suit every process. Their scratch is known only once compiled. */
static gpu_status choose_chunks(gpu_device *device, fft_mpi_plan *plan, const route *way)
{
    for (plan->chunks = 1;; plan->chunks = more_chunks(plan->chunks)) {
        bool enough;
        gpu_status status = make_schedules(plan, way);
        GPU_TRY(vote_on_chunks(plan, status, scratch_allowance(&plan->stated), &enough));
        if (!enough)
            continue;
        status = compile_schedules(device, plan);
        GPU_TRY(vote_on_chunks(plan, status, plan->transforms.scratch_bytes, &enough));
        if (enough)
            return GPU_OK;
    }
}

static gpu_status finish_plan(gpu_device *device, fft_mpi_plan *plan, route *way)
{
    const team *all = &plan->all;
    GPU_TRY(learn_holdings(all, &plan->stated));
    GPU_TRY(agree_on_route(all, &plan->stated, way));
    plan->exchanges = way->count - 1;
    GPU_TRY(choose_chunks(device, plan, way));
    free(plan->stated.holdings);
    plan->stated.holdings = NULL;
    size_t scratch = plan->transforms.scratch_bytes;
    gpu_status status = check_footprint(&plan->stated, &plan->needs, scratch);
    if (status == GPU_OK && plan->exchanges)
        status = pipeline_open(device, &plan->needs, scratch, &plan->pipe);
    return agree(all, status);
}

gpu_status fft_mpi_plan_create(gpu_device *device, MPI_Comm comm, const fft_mpi_params *params,
                               fft_mpi_plan **out)
{
    if (out)
        *out = NULL;
    team all;
    GPU_TRY(team_of(comm, &all));
    /* So that the caller's messages and ours cannot meet. */
    MPI_TRY(MPI_Comm_dup, comm, &all.comm);
    route way = {0};
    gpu_status status = agree(&all, begin_plan(device, &all, params, out));
    if (status == GPU_OK)
        status = finish_plan(device, *out, &way);
    route_free(&way);
    if (status == GPU_OK)
        return GPU_OK;
    MPI_Comm_free(&all.comm);
    if (out) {
        free_plan(*out);
        *out = NULL;
    }
    return status;
}

void fft_mpi_plan_destroy(fft_mpi_plan *plan)
{
    int ended;
    if (plan && MPI_Finalized(&ended) == MPI_SUCCESS && !ended)
        MPI_Comm_free(&plan->all.comm);
    free_plan(plan);
}

static gpu_tensor describe_side(const problem *stated, side which)
{
    gpu_tensor tensor = callers_segment(stated, which, MEMORY_INPUT).array.tensor;
    tensor.rank = (int)stated->task.rank;
    memmove(tensor.shape, tensor.shape + AXES - tensor.rank, AXES * sizeof(int64_t));
    memmove(tensor.strides, tensor.strides + AXES - tensor.rank, AXES * sizeof(int64_t));
    return tensor;
}

gpu_status fft_mpi_plan_get_info(const fft_mpi_plan *plan, fft_mpi_plan_info *info)
{
    REQUIRE(plan);
    REQUIRE(info);
    const problem *stated = &plan->stated;
    fft_mpi_plan_info known = {
        .signal = describe_side(stated, SIGNAL),
        .spectrum = describe_side(stated, SPECTRUM),
        .signal_bytes = plan->buffer_bytes[SIGNAL],
        .spectrum_bytes = plan->buffer_bytes[SPECTRUM],
        .workspace_bytes = footprint_bytes(&plan->needs) + plan->transforms.scratch_bytes,
        .pinned_bytes = plan->needs.pinned ? slot_bytes(&plan->needs) : 0,
        .table_bytes = plan->transforms.table_bytes,
        .exchanges = plan->exchanges,
        .chunks = plan->chunks,
        .transport = plan->needs.pinned ? FFT_MPI_PINNED : FFT_MPI_DEVICE,
    };
    const schedule *list = SCHEDULE_OF(plan, stated->task.directions);
    for (size_t i = 0; i < ITEM_COUNT(list->chunks, chunk); i++) {
        const chunk *one = &ITEMS(list->chunks, chunk)[i];
        known.sent_bytes += one->bytes[SENT];
        known.messages += one->messages[SENT].end - one->messages[SENT].first;
    }
    return WRITE_SIZED(fft_mpi_plan_info, info, &known);
}
