/* Writing, reading, copying and filling buffers. */
#include "core/faults.h"
#include "core/staging.h"
#include "ops/moves.h"

#include <string.h>

/* From here on, a copy is worth a submission of its own to a copy engine, or a kernel. */
#define BULK_COPY_BYTES MIB
#define MOST_INLINE_BYTES (256 * KIB)

static gpu_status check_range(const gpu_stream *stream, const char *what, gpu_location at,
                              size_t size)
{
    GPU_TRY(stream_check_buffer(stream, at.buffer));
    /* Subtract, because offset + size could wrap. */
    if (at.offset > at.buffer->size || size > at.buffer->size - at.offset)
        return gpu_fail(GPU_ERR_RANGE, "%s: %zu bytes at offset %zu, but the buffer holds %zu",
                        what, size, at.offset, at.buffer->size);
    return GPU_OK;
}

/* Sets `batch` to the one that holds the copy. */
static gpu_status queue_copy(gpu_stream *stream, gpu_location target, gpu_location source,
                             size_t size, uint64_t *batch)
{
    bool bulk = size >= BULK_COPY_BYTES && target.buffer->memory != source.buffer->memory &&
                !stream->recording;
    if (bulk && stream->load.commands)
        GPU_TRY(stream_submit(stream));
    *batch = stream->open_batch;
    GPU_TRY(stream_use_buffer(stream, target.buffer));
    GPU_TRY(stream_use_buffer(stream, source.buffer));
    GPU_TRY(stream_backend(stream)->copy(stream, target, source, size, bulk));
    GPU_TRY(stream_count(stream, 2 * (uint64_t)size));
    return bulk ? stream_submit(stream) : GPU_OK;
}

/* Pinning a first block of staging takes half the time of a cached plan. Other streams stage all
 * the same, as their many pending command buffers would each grow and never shrink. */
static bool goes_inline(const gpu_stream *stream, gpu_location target, size_t size)
{
    return stream->is_for_setup && stream_backend(stream)->write && size > 0 &&
           size <= MOST_INLINE_BYTES && (target.offset | size) % sizeof(uint32_t) == 0;
}

static gpu_status upload(gpu_stream *stream, gpu_location target, const char *source, size_t size)
{
    if (goes_inline(stream, target, size)) {
        GPU_TRY(stream_use_buffer(stream, target.buffer));
        GPU_TRY(stream_backend(stream)->write(stream, target, source, size));
        return stream_count(stream, size);
    }
    for (size_t done = 0; done < size && !stream->dry_run; done += STAGING_BLOCK_BYTES) {
        size_t part = MIN(size - done, STAGING_BLOCK_BYTES);
        gpu_location room;
        uint64_t batch;
        GPU_TRY(staging_take(stream, part, &room));
        memcpy(staging_host(room), source + done, part);
        GPU_TRY(queue_copy(stream, location_plus(target, done), room, part, &batch));
        staging_used_by(stream, batch);
    }
    return GPU_OK;
}

gpu_status gpu_buffer_write(gpu_stream *stream, gpu_buffer *buffer, size_t offset,
                            const void *source, size_t size)
{
    REQUIRE(stream);
    REQUIRE(buffer);
    if (size)
        REQUIRE(source);
    gpu_location target = {buffer, offset};
    GPU_TRY(check_range(stream, "write", target, size));
    RETURN_LOCKED(stream, upload(stream, target, source, size));
}

typedef struct downloading {
    gpu_stream *stream;
    gpu_location source;
    char *target; /* Of the next piece. */
} downloading;

static gpu_status fetch_piece(void *context, size_t offset, size_t size, gpu_location room,
                              uint64_t *batch)
{
    const downloading *job = context;
    return queue_copy(job->stream, room, location_plus(job->source, offset), size, batch);
}

static void keep_piece(void *context, const void *piece, size_t size)
{
    downloading *job = context;
    memcpy(job->target, piece, size);
    job->target += size;
}

static gpu_status download(gpu_stream *stream, char *target, gpu_location source, size_t size)
{
    GPU_TRY(stream_require_live(stream, "a read"));
    downloading job = {stream, source, target};
    GPU_TRY(staging_read(stream,
                         &(staged_read){size, STAGING_BLOCK_BYTES, fetch_piece, keep_piece, &job}));
    return faults_report(stream);
}

gpu_status gpu_buffer_read(gpu_stream *stream, gpu_buffer *buffer, size_t offset, void *target,
                           size_t size)
{
    REQUIRE(stream);
    REQUIRE(buffer);
    if (size)
        REQUIRE(target);
    gpu_location source = {buffer, offset};
    GPU_TRY(check_range(stream, "read", source, size));
    RETURN_LOCKED(stream, download(stream, target, source, size));
}

static gpu_status copy(gpu_stream *stream, gpu_location target, gpu_location source, size_t size)
{
    if (stream->object.device->copies_by_kernel && size >= BULK_COPY_BYTES &&
        target.buffer->memory == GPU_MEMORY_DEVICE && source.buffer->memory == GPU_MEMORY_DEVICE &&
        (target.offset | source.offset | size) % sizeof(uint32_t) == 0) {
        int64_t words = (int64_t)(size / sizeof(uint32_t));
        op_call call = op_unchecked(stream, "copy");
        return copy_tensor(&call,
                           &(gpu_tensor){target.buffer, target.offset, GPU_U32, 1, {words}, {1}},
                           &(gpu_tensor){source.buffer, source.offset, GPU_U32, 1, {words}, {1}});
    }
    uint64_t batch;
    return size && !stream->dry_run ? queue_copy(stream, target, source, size, &batch) : GPU_OK;
}

gpu_status gpu_buffer_copy(gpu_stream *stream, gpu_buffer *target, size_t target_offset,
                           gpu_buffer *source, size_t source_offset, size_t size)
{
    REQUIRE(stream);
    REQUIRE(target);
    REQUIRE(source);
    gpu_location to = {target, target_offset}, from = {source, source_offset};
    GPU_TRY(check_range(stream, "copy target", to, size));
    GPU_TRY(check_range(stream, "copy source", from, size));
    if (gpu_ranges_overlap(to, size, from, size))
        return gpu_fail(GPU_ERR_INVALID,
                        "copy: %zu bytes at offsets %zu and %zu overlap; go through another buffer",
                        size, target_offset, source_offset);
    RETURN_LOCKED(stream, copy(stream, to, from, size));
}

/* Devices fill whole words, so the bytes before the first and after the last are written. */
static gpu_status fill(gpu_stream *stream, gpu_location target, size_t size, uint32_t word)
{
    size_t head = MIN(size, (sizeof word - target.offset % sizeof word) % sizeof word);
    size_t middle = (size - head) / sizeof word * sizeof word;
    GPU_TRY(upload(stream, target, (const char *)&word, head));
    if (middle && !stream->dry_run) {
        GPU_TRY(stream_use_buffer(stream, target.buffer));
        GPU_TRY(stream_backend(stream)->fill(stream, location_plus(target, head), middle, word));
        GPU_TRY(stream_count(stream, middle));
    }
    return upload(stream, location_plus(target, head + middle), (const char *)&word,
                  size - head - middle);
}

gpu_status gpu_buffer_fill(gpu_stream *stream, gpu_buffer *buffer, size_t offset, size_t size,
                           const void *pattern, size_t pattern_size)
{
    REQUIRE(stream);
    REQUIRE(buffer);
    REQUIRE(pattern);
    if (pattern_size != 1 && pattern_size != 2 && pattern_size != 4)
        return gpu_fail(GPU_ERR_INVALID, "fill: the pattern has %zu bytes; it must have 1, 2 or 4",
                        pattern_size);
    gpu_location target = {buffer, offset};
    GPU_TRY(check_range(stream, "fill", target, size));
    if (offset % pattern_size || size % pattern_size)
        return gpu_fail(
            GPU_ERR_MISALIGNED,
            "fill: offset %zu and size %zu must be multiples of the pattern's %zu bytes", offset,
            size, pattern_size);
    uint32_t word = 0;
    for (size_t at = 0; at < sizeof word; at += pattern_size)
        memcpy((char *)&word + at, pattern, pattern_size);
    RETURN_LOCKED(stream, fill(stream, target, size, word));
}
