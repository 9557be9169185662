/* The stage digest of a device's memory. */
#include "core/faults.h"
#include "core/staging.h"
#include "exact/digest.h"
#include "exact/launch.h"

/* Hashing takes about as long as moving the bytes so many times. */
#define HASHING_COST 4
/* Enough leaves to fill a large device. The host hashes one piece's while it makes the next's. */
#define PIECE_BYTES (32 * MIB)

GPU_KERNEL_STRUCT(leaves_params, gpu_address leaves, data, record_count; uint64_t size;
                  uint32_t record_bytes;);

extern const char digest_leaves_text[];
static const builtin_kernel leaves_kernel = {"digest_leaves", digest_leaves_text,
                                             leaves_params_fields};

static gpu_status launch(op_call *call, leaves_params params, gpu_location leaves,
                         gpu_location data, gpu_location count)
{
    return launch_variant(
        call, &leaves_kernel, "", HASHING_COST * GPU_LEAF_BYTES,
        LAUNCH_OF(ceil_div(params.size, GPU_LEAF_BYTES), params, leaves, data, count));
}

gpu_status launch_leaves(op_call *call, gpu_location leaves, gpu_location data, uint64_t size)
{
    /* Lavapipe may load in a branch that is not taken, so even the unused count has an address. */
    return launch(call, (leaves_params){.size = size}, leaves, data, leaves);
}

gpu_status launch_counted_leaves(op_call *call, gpu_location leaves, gpu_location records,
                                 uint32_t record_bytes, uint64_t most, gpu_location count)
{
    return launch(call, (leaves_params){.size = most * record_bytes, .record_bytes = record_bytes},
                  leaves, records, count);
}

gpu_status gpu_digest_leaves(gpu_stream *stream, gpu_location leaves, gpu_location data,
                             size_t size)
{
    op_call call;
    const op_argument arguments[] = {
        BYTES_AT(data, size, 0), BYTES_AT(leaves, leaves_size(size), WRITTEN), {0}};
    GPU_TRY(op_begin(&call, stream, __func__, arguments));
    if (leaves.offset % BUFFER_ALIGNMENT)
        return op_fail(&call, GPU_ERR_MISALIGNED, "leaves: offset %zu is not a multiple of %d",
                       leaves.offset, BUFFER_ALIGNMENT);
    return OP_RUN(&call, launch_leaves(&call, leaves, data, size));
}

typedef struct digesting {
    op_call *call;
    gpu_location data;
    size_t size;
    sha256 root;
} digesting;

static gpu_status make_leaves(void *context, size_t offset, size_t size, gpu_location room,
                              uint64_t *batch)
{
    const digesting *job = context;
    const size_t shrinkage = GPU_LEAF_BYTES / GPU_DIGEST_BYTES, done = offset * shrinkage;
    GPU_TRY(launch_leaves(job->call, room, location_plus(job->data, done),
                          MIN(job->size - done, size * shrinkage)));
    GPU_TRY(stream_submit(job->call->stream));
    *batch = job->call->stream->open_batch - 1;
    return GPU_OK;
}

static void add_to_root(void *context, const void *leaves, size_t size)
{
    sha256_add(&((digesting *)context)->root, leaves, size);
}

static gpu_status digest_in_pieces(op_call *call, uint8_t *digest, gpu_location data, size_t size)
{
    GPU_TRY(stream_require_live(call->stream, "a digest"));
    digesting job = {call, data, size};
    root_start(&job.root, sha256_fastest(), size);
    const staged_read leaves = {leaves_size(size), leaves_size(PIECE_BYTES), make_leaves,
                                add_to_root, &job};
    GPU_TRY(staging_read(call->stream, &leaves));
    sha256_finish(&job.root, digest);
    return faults_report(call->stream);
}

gpu_status gpu_digest(gpu_stream *stream, uint8_t digest[GPU_DIGEST_BYTES], gpu_location data,
                      size_t size)
{
    op_call call;
    REQUIRE(digest);
    const op_argument arguments[] = {BYTES_AT(data, size, 0), {0}};
    GPU_TRY(op_begin(&call, stream, __func__, arguments));
    RETURN_LOCKED(stream, digest_in_pieces(&call, digest, data, size));
}
