#include "core/staging.h"

#include "core/graph.h"

#define SMALLEST_BLOCK_BYTES (64 * KIB)

static gpu_status create_block(gpu_stream *stream, size_t size, gpu_buffer **block)
{
    object_release(*block);
    gpu_buffer_params params =
        GPU_BUFFER_PARAMS(.size = MAX(size, SMALLEST_BLOCK_BYTES), .memory = GPU_MEMORY_PINNED);
    return gpu_buffer_create(stream->object.device, &params, block);
}

static bool fits(const gpu_buffer *block, size_t used, size_t size)
{
    return block && used <= block->size && size <= block->size - used;
}

static gpu_location carve(gpu_buffer *block, size_t *used, size_t size)
{
    gpu_location room = {block, *used};
    *used += round_up(size, BUFFER_ALIGNMENT);
    return room;
}

/* Every replay reads a graph's bytes again, so its blocks are never reused. */
static gpu_status take_from_graph(gpu_stream *stream, size_t size, gpu_location *room)
{
    gpu_graph *graph = stream->recording;
    if (!fits(graph->staging, graph->staging_used, size)) {
        GPU_TRY(create_block(stream, size, &graph->staging));
        graph->staging_used = 0;
    }
    *room = carve(graph->staging, &graph->staging_used, size);
    return GPU_OK;
}

gpu_status staging_take(gpu_stream *stream, size_t size, gpu_location *room)
{
    if (stream->recording)
        return take_from_graph(stream, size, room);

    staging_pool *pool = &stream->staging;
    if (!fits(pool->blocks[pool->current], pool->used, size)) {
        size_t next = (pool->current + 1) % STAGING_BLOCKS;
        GPU_TRY(stream_wait_batch(stream, pool->last_batch[next]));
        /* A stream that only moves a few bytes at a time never pins the full blocks. */
        size_t block_size = SMALLEST_BLOCK_BYTES;
        while (block_size < size)
            block_size *= 2;
        if (!fits(pool->blocks[next], 0, size))
            GPU_TRY(create_block(stream, block_size, &pool->blocks[next]));
        pool->current = next;
        pool->used = 0;
    }
    *room = carve(pool->blocks[pool->current], &pool->used, size);
    return GPU_OK;
}

void staging_used_by(gpu_stream *stream, uint64_t batch)
{
    if (!stream->recording)
        stream->staging.last_batch[stream->staging.current] = batch;
}

typedef struct staged_piece {
    gpu_location room;
    size_t size;
    uint64_t batch;
} staged_piece;

static gpu_status collect(gpu_stream *stream, const staged_read *read, const staged_piece *piece)
{
    if (piece->size) {
        GPU_TRY(stream_wait_batch(stream, piece->batch));
        read->take(read->context, staging_host(piece->room), piece->size);
    }
    return GPU_OK;
}

gpu_status staging_read(gpu_stream *stream, const staged_read *read)
{
    staged_piece previous = {0};
    for (size_t done = 0; done < read->size; done += read->piece_bytes) {
        staged_piece next = {.size = MIN(read->size - done, read->piece_bytes)};
        GPU_TRY(staging_take(stream, next.size, &next.room));
        GPU_TRY(read->make(read->context, done, next.size, next.room, &next.batch));
        staging_used_by(stream, next.batch);
        GPU_TRY(collect(stream, read, &previous));
        previous = next;
    }
    GPU_TRY(stream_finish(stream));
    return collect(stream, read, &previous);
}

void staging_release(staging_pool *pool)
{
    for (size_t i = 0; i < STAGING_BLOCKS; i++)
        object_release(pool->blocks[i]);
    *pool = (staging_pool){0};
}
