/* The AES generator on a device. */
#include "exact/aes.h"

#include "exact/launch.h"

#define TABLE_BYTES (256 * sizeof(uint32_t))
#define BANKS 32
#define USUAL_THREADS 512
/* A group builds its table first, which so many blocks a thread repay. */
#define MOST_TURNS 64
#define GROUPS_A_CORE 8
/* A block takes about as long as moving so many bytes. */
#define BLOCK_COST 128

GPU_KERNEL_STRUCT(aes_params, gpu_address results, data, key; uint64_t blocks; uint32_t turns;);

extern const char aes_mmo_text[];
static const builtin_kernel aes_kernel = {"aes128_mmo", aes_mmo_text, aes_params_fields};

gpu_status check_aes_sizes(size_t size, size_t key_size)
{
    if (size == 0 || size % GPU_AES_BYTES)
        return gpu_fail(GPU_ERR_INVALID,
                        "aes128_mmo: the data has %zu bytes; it must be one or more blocks of %d",
                        size, GPU_AES_BYTES);
    if (key_size != GPU_AES_BYTES && key_size != size)
        return gpu_fail(GPU_ERR_INVALID,
                        "aes128_mmo: the key has %zu bytes; it must have %d, or the data's %zu for "
                        "a key to each block",
                        key_size, GPU_AES_BYTES, size);
    return GPU_OK;
}

static gpu_status launch(op_call *call, const gpu_location buffers[3], uint64_t blocks,
                         bool key_each)
{
    gpu_device *device = op_device(call);
    int copies = BANKS;
    while (copies * TABLE_BYTES > device->info.max_shared_bytes)
        copies /= 2;
    bool aligned = (buffers[0].offset | buffers[1].offset | buffers[2].offset) % GPU_AES_BYTES == 0;
    char defines[64];
    snprintf(defines, sizeof defines, "COPIES=%du KEY_EACH=%d ALIGNED=%d", copies, key_each,
             aligned);
    uint64_t threads = MIN(USUAL_THREADS, most_group_threads(call));
    gpu_kernel *kernel;
    GPU_TRY(builtin_variant(device, &aes_kernel, defines, (uint32_t)threads, &kernel));

    uint64_t turns = MIN(ceil_div(blocks, threads * device->cores * GROUPS_A_CORE), MOST_TURNS);
    aes_params params = {.blocks = blocks, .turns = (uint32_t)turns};
    gpu_launch grid =
        GPU_LAUNCH(.groups = {ceil_div(blocks, threads * turns)}, .params = &params,
                   .params_size = sizeof params, .buffers = buffers, .buffer_count = 3);
    return op_launch_heavy(call, kernel, &grid, threads * turns * BLOCK_COST);
}

gpu_status gpu_aes128_mmo(gpu_stream *stream, gpu_location out, gpu_location data, size_t size,
                          gpu_location key, size_t key_size)
{
    op_call call;
    GPU_TRY(check_aes_sizes(size, key_size));
    const op_argument arguments[] = {BYTES_AT(data, size, MAY_BE_OUTPUT),
                                     BYTES_AT(key, key_size, 0),
                                     BYTES_AT(out, size, WRITTEN),
                                     {0}};
    GPU_TRY(op_begin(&call, stream, __func__, arguments));
    const gpu_location buffers[] = {out, data, key};
    return OP_RUN(&call, launch(&call, buffers, size / GPU_AES_BYTES, key_size > GPU_AES_BYTES));
}
