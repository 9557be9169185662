/* Products of their own sizes and buffers, which one launch reads from a table. */
#include "gemm/kernels.h"

#include <tandem/ops/gemm.h>

#include <stdlib.h>

struct gemm_groups {
    gpu_object object;
    bytes buffers;
    gpu_buffer *table;
    size_t count; /* Of the table's entries, which leave out groups with no results. */
    uint64_t tiles;
    gemm_problem model;
    gemm_choice choice;
};

static void destroy_groups(gpu_object *object)
{
    gemm_groups *groups = (gemm_groups *)object;
    object_list_free(&groups->buffers);
    object_release(groups->table);
}

/* The arrays of A, B, C and D, of which that of C may be NULL. */
typedef const gpu_tensor *const tensor_arrays[OF_BIAS];

static gpu_status check_group(gpu_device *device, tensor_arrays all, size_t index,
                              gemm_problem *problem)
{
    const gemm_views views = {&all[OF_D][index], &all[OF_A][index],
                              &all[OF_B][index], all[OF_C] ? &all[OF_C][index] : NULL,
                              .alpha = 1,        .beta = 1};
    gpu_stream checker = checking_stream(device, false);
    op_call call;
    op_rule types = index ? type_of(all[OF_A]) : FLOATS;
    GPU_TRY(gemm_begin(&call, &checker, "gpu_gemm_groups_prepare", types, &views));
    GPU_TRY(gemm_check_views(&call, &views, 2));
    return gemm_problem_of(&views, problem);
}

static gpu_status check_apart(tensor_arrays all, size_t count)
{
    for (const gpu_tensor *d = all[OF_D]; d < all[OF_D] + count; d++)
        for (int which = 0; which < OF_BIAS; which++)
            for (size_t other = 0; all[which] && other < count; other++)
                if (d != &all[OF_D][other] && may_alias(d->buffer, all[which][other].buffer) &&
                    tensors_may_overlap(d, &all[which][other]))
                    return gpu_fail(GPU_ERR_INVALID,
                                    "gemm_groups_prepare: d of group %td overlaps %c of group %zu",
                                    d - all[OF_D], "abcd"[which], other);
    return GPU_OK;
}

static gpu_status hold_buffers(gemm_groups *groups, const gemm_problem *problem, gemm_entry *entry)
{
    for (int i = 0; i < OF_BIAS; i++) {
        gpu_location at = problem->of[i].at;
        entry->places[i] = location_address(at);
        gpu_buffer **slot = at.buffer ? object_list_add(&groups->buffers) : NULL;
        if (slot)
            object_retain(&(*slot = at.buffer)->object);
    }
    return bytes_check(&groups->buffers);
}

static gpu_status fill_table(gemm_groups *groups, const gemm_problem *problems, gemm_entry *entries)
{
    gpu_device *device = groups->object.device;
    groups->model = (gemm_problem){problems->stored, problems->result, .adds_c = problems->adds_c};
    for (size_t i = 0; i < groups->count; i++) {
        GPU_TRY(hold_buffers(groups, &problems[i], &entries[i]));
        gemm_fill_numbers(&problems[i], entries[i].numbers);
        entries[i].numbers[FIRST_TILE] = (int64_t)groups->tiles;
        groups->tiles += gemm_tile_count(&problems[i], &groups->choice);
    }
    gpu_stream *stream = device->setup_stream;
    if (!stream)
        return gpu_fail(GPU_ERR_STATE, "the device is closed");
    GPU_TRY(gpu_buffer_alloc(device, groups->count * sizeof *entries, &groups->table));
    GPU_TRY(gpu_buffer_write(stream, groups->table, 0, entries, groups->count * sizeof *entries));
    op_call call = {.stream = stream, .name = "gemm_groups_prepare", .rehearsing = true};
    gpu_status compiled = gemm_launch_groups(&call, &groups->model, &groups->choice, groups->table,
                                             groups->count, groups->tiles);
    return compiled == GPU_OK ? gpu_stream_wait(stream) : compiled;
}

static gpu_status prepare(gemm_groups *groups, tensor_arrays all, size_t count,
                          const gemm_preference *preference, gemm_problem *problems,
                          gemm_entry *entries)
{
    gpu_device *device = groups->object.device;
    for (size_t i = 0; i < count; i++) {
        gpu_status status = check_group(device, all, i, &problems[groups->count]);
        if (status != GPU_OK)
            return gpu_fail(status, "%s (in group %zu)", gpu_last_error(), i);
        groups->count += tensor_count(&all[OF_D][i]) > 0;
    }
    GPU_TRY(check_apart(all, count));
    if (groups->count == 0)
        return GPU_OK;
    GPU_TRY(gemm_choose_for_groups(device, problems, groups->count, preference, &groups->choice));
    return fill_table(groups, problems, entries);
}

gpu_status gpu_gemm_groups_prepare(gpu_device *device, const gpu_tensor *d, const gpu_tensor *a,
                                   const gpu_tensor *b, const gpu_tensor *c, size_t count,
                                   const gemm_preference *preference, gemm_groups **out)
{
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    if (count && !(d && a && b))
        return gpu_fail(GPU_ERR_INVALID, "%s: %s is NULL", __func__, !d ? "d" : !a ? "a" : "b");
    if (count > GPU_MAX_GEMM_GROUPS)
        return gpu_fail(GPU_ERR_UNSUPPORTED, "there are %zu groups; prepare at most %d at a time",
                        count, GPU_MAX_GEMM_GROUPS);
    gemm_preference preferred;
    GPU_TRY(read_preference(preference, &preferred));
    GPU_TRY(device_check(device));
    gemm_groups *groups = object_create(device, sizeof *groups, destroy_groups);
    gemm_problem *problems = calloc(count + 1, sizeof *problems);
    gemm_entry *entries = calloc(count + 1, sizeof *entries);
    gpu_status status =
        groups && problems && entries
            ? prepare(groups, (tensor_arrays){a, b, c, d}, count, &preferred, problems, entries)
            : fail_host_memory();
    free(problems);
    free(entries);
    if (status == GPU_OK)
        *out = groups;
    else
        object_release(groups);
    return status;
}

void gpu_gemm_groups_destroy(gemm_groups *groups)
{
    object_release(groups);
}

static gpu_status run_groups_of(op_call *call, gemm_groups *groups, const gemm_problem *model)
{
    gpu_buffer *const *buffers = (gpu_buffer *const *)groups->buffers.data;
    size_t count = groups->buffers.size / sizeof(gpu_buffer *);
    if (call->rehearsing) {
        for (size_t i = 0; i < count; i++)
            GPU_TRY(stream_check_buffer(call->stream, buffers[i]));
        return GPU_OK;
    }
    /* The launch may close its batch, and one in several parts any number of them. So the buffers
     * are held from before the first until after the last. */
    for (int after = 0; after < 2; after++) {
        for (size_t i = 0; i < count; i++)
            GPU_TRY(stream_use_buffer(call->stream, buffers[i]));
        GPU_TRY(after ? stream_count(call->stream, 0)
                      : gemm_launch_groups(call, model, &groups->choice, groups->table,
                                           groups->count, groups->tiles));
    }
    return GPU_OK;
}

gpu_status gpu_gemm_grouped(gpu_stream *stream, gemm_groups *groups, double alpha, double beta)
{
    REQUIRE(stream);
    REQUIRE(groups);
    GPU_TRY(check_same_device(stream->object.device, &groups->object, "groups"));
    op_call call = op_unchecked(stream, "gemm_grouped");
    gemm_problem model = groups->model;
    model.alpha = alpha;
    model.beta = beta;
    return groups->count ? OP_RUN(&call, run_groups_of(&call, groups, &model)) : GPU_OK;
}
