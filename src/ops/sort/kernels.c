/* Fitting the sorting kernels to a device, and launching them. */
#include "core/bytes.h"
#include "ops/engine/plan.h"
#include "ops/sort/keys.h"

#define MOST_THREADS 256
#define BITONIC_ITEMS 16
#define MOST_RADIX_ITEMS 16
/* A software device takes seconds to compile so many, and gains nothing by them. */
#define SOFTWARE_RADIX_ITEMS 4
#define MOST_TEAMS 8
/* Leaves a thread of the radix sort some 80 registers, for its keys, places and ranks. */
#define RESIDENT_GROUPS 3

extern const char sort_access_text[], sort_bitonic_text[], sort_radix_text[];

GPU_KERNEL_STRUCT(sort_params, gpu_address source, target, indices, places, counts, prefixes;
                  uint64_t source_pitch, target_pitch, index_pitch, rows, row_length, kept, tiles;
                  int32_t shift, span_bits;);

typedef struct sort_kernel {
    const char *text;
    char defines[192];
    int threads;
    uint64_t groups[2];
    int span_bits;
} sort_kernel;

static int most_threads(const gpu_device *device)
{
    return MIN(MOST_THREADS, (int)plan_most_threads(device));
}

static gpu_status find_kernel(op_call *call, const sort_kernel *wanted, const char *defines,
                              gpu_kernel **out)
{
    const uintptr_t identity[] = {(uintptr_t)wanted->text, (uintptr_t)wanted->threads};
    const variant_key key = {identity, sizeof identity, {defines, ""}};
    *out = variant_find(op_device(call), &key);
    if (*out)
        return GPU_OK;
    bytes text = {0};
    bytes_print(&text, "%s%s%s", sort_keys_text, sort_access_text, wanted->text);
    gpu_kernel_params params =
        GPU_KERNEL_PARAMS(.name = "sort", .source = text.data, .fields = sort_params_fields,
                          .defines = defines, .group_size = {(uint32_t)wanted->threads},
                          .resident_groups = RESIDENT_GROUPS);
    gpu_status status = bytes_check(&text);
    if (status == GPU_OK)
        status = variant_add(op_device(call), &key, &params, BY_LIBRARY, out);
    bytes_free(&text);
    return status;
}

static uint64_t pitch_of(const gpu_tensor *matrix)
{
    return matrix ? (uint64_t)matrix->strides[0] : 0;
}

static gpu_status launch(op_call *call, const sort_pass *pass, const sort_kernel *wanted)
{
    char defines[384];
    snprintf(defines, sizeof defines,
             "%s SOURCE_BYTES=%d TARGET_BYTES=%d INDEX_BYTES=%d PLACE_BYTES=%zu %s",
             pass->order->defines, bytes_of(pass->source), bytes_of(pass->target),
             bytes_of(pass->indices), gpu_dtype_size(place_dtype(call, pass->source)),
             wanted->defines);
    gpu_kernel *kernel;
    GPU_TRY(find_kernel(call, wanted, defines, &kernel));
    const gpu_tensor *output = pass->target ? pass->target : pass->indices;
    const sort_params params = {.source_pitch = pitch_of(pass->source),
                                .target_pitch = pitch_of(pass->target),
                                .index_pitch = pitch_of(pass->indices),
                                .rows = (uint64_t)pass->source->shape[0],
                                .row_length = (uint64_t)row_length(pass->source),
                                .kept = output ? (uint64_t)row_length(output) : 0,
                                .tiles = wanted->groups[0],
                                .shift = pass->shift,
                                .span_bits = wanted->span_bits};
    const gpu_location buffers[] = {view_location(pass->source),  view_location(pass->target),
                                    view_location(pass->indices), view_location(pass->places),
                                    view_location(pass->starts),  view_location(pass->prefixes)};
    return op_launch(call, kernel, &LAUNCH(params, buffers, wanted->groups[0], wanted->groups[1]));
}

int64_t longest_row_on_chip(const gpu_device *device, const key_order *order)
{
    size_t entry = MIN(2 * gpu_dtype_size(order->dtype), 12);
    size_t threads = (size_t)most_threads(device);
    while (threads * (BITONIC_ITEMS + 1) * entry > device->info.max_shared_bytes)
        threads /= 2;
    return (int64_t)threads * BITONIC_ITEMS;
}

gpu_status sort_on_chip(op_call *call, const sort_pass *pass)
{
    sort_kernel kernel = {.text = sort_bitonic_text,
                          .span_bits = bits_to_count(row_length(pass->source))};
    /* Small groups wait less at barriers. */
    int64_t tile = longest_row_on_chip(op_device(call), pass->order);
    if (row_length(pass->source) <= BUILTIN_GROUP_THREADS * (int64_t)BITONIC_ITEMS)
        tile = MIN(tile, BUILTIN_GROUP_THREADS * (int64_t)BITONIC_ITEMS);
    kernel.threads = (int)(tile / BITONIC_ITEMS);
    kernel.groups[0] =
        ceil_div((uint64_t)pass->source->shape[0], (uint64_t)tile >> kernel.span_bits);
    return launch(call, pass, &kernel);
}

/* Both kernels of a pass have the same tiles. */
static sort_kernel radix_kernel(const op_call *call, const sort_pass *pass, bool counting)
{
    const gpu_device *device = op_device(call);
    int lanes = (int)device->info.subgroup_size, team = lanes < 4 ? 32 : MIN(lanes, 32);
    int room = (int)device->info.max_shared_bytes, word = sizeof(uint32_t);
    int teams = MIN(room < 32768 ? MOST_TEAMS / 2 : MOST_TEAMS, most_threads(device) / team);
    int threads = teams * team, place = (int)gpu_dtype_size(place_dtype(call, pass->source));
    int key = MAX((int)gpu_dtype_size(pass->order->dtype), word);
    room -= (teams * RADIX + threads) * word + RADIX * place;
    bool is_software = device->info.kind == GPU_DEVICE_SOFTWARE;
    int items = MIN(room / (threads * (key + place)),
                    is_software ? SOFTWARE_RADIX_ITEMS : MOST_RADIX_ITEMS);

    uint64_t tiles = ceil_div((uint64_t)row_length(pass->source), (uint64_t)threads * items);
    sort_kernel kernel = {.text = sort_radix_text,
                          .threads = threads,
                          .groups = {tiles, (uint64_t)pass->source->shape[0]}};
    snprintf(kernel.defines, sizeof kernel.defines,
             "ITEMS=%d TEAM=%d COUNTING=%d SELECTING=%d CARRIES=%d", items, team, counting,
             pass->prefixes != NULL, pass->places != NULL);
    return kernel;
}

gpu_status find_run_starts(op_call *call, const sort_pass *pass, gpu_tensor *starts)
{
    const sort_pass counting = {pass->order, pass->source, .starts = starts,
                                .prefixes = pass->prefixes, .shift = pass->shift};
    sort_kernel kernel = radix_kernel(call, &counting, true);
    *starts = SCRATCH(call, place_dtype(call, pass->source), pass->source->shape[0], RADIX,
                      (int64_t)kernel.groups[0]);
    GPU_TRY(launch(call, &counting, &kernel));
    /* The scalar makes an INDEX wide enough for the sums. */
    return run_scan(call, &(op_job){.body = "SCAN(COUNTED, all, fold_of(ZERO, ZERO, INDEX(count)), "
                                            "count = TYPE_count(before.whole);)",
                                    .operands = {UPDATE(count, starts)},
                                    .scalars = {INDEX_SCALAR(most, row_length(pass->source))},
                                    .folded = 1u << 1 | 1u << 2});
}

gpu_status move_runs(op_call *call, const sort_pass *pass)
{
    sort_kernel kernel = radix_kernel(call, pass, false);
    return launch(call, pass, &kernel);
}
