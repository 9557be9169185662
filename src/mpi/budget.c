#include "mpi/budget.h"

/* Keeps a message within MPI's counts, and a slot within one allocation of any driver. */
#define LARGEST_CHUNK_BYTES GIB
/* By rule a chunk is this large, so that its launches and waits hardly count... */
#define USUAL_PINNED_CHUNK_BYTES (8 * MIB)
#define USUAL_DEVICE_CHUNK_BYTES (64 * MIB)
#define USUAL_MESSAGE_BYTES (256 * KIB)
/* ...until there are so many that the first and the last, which nothing overlaps, hardly do. */
#define MOST_CHUNKS_BY_RULE 32
#define MOST_CHUNKS_FOR_MEMORY 256
#define MOST_CHUNKS 4096

void footprint_add(footprint *needs, const schedule *list)
{
    needs->work_bytes = MAX(needs->work_bytes, list->work_bytes);
    for (size_t i = 0; i < ITEM_COUNT(list->chunks, chunk); i++) {
        const chunk *one = &ITEMS(list->chunks, chunk)[i];
        size_t messages = 0;
        for (flow going = SENT; going < FLOWS; going++) {
            needs->chunk_bytes[going] = MAX(needs->chunk_bytes[going], one->bytes[going]);
            messages += one->messages[going].end - one->messages[going].first;
        }
        needs->chunk_messages = MAX(needs->chunk_messages, messages);
    }
}

size_t footprint_bytes(const footprint *needs)
{
    return needs->work_bytes + slot_bytes(needs) + (needs->pinned ? slot_bytes(needs) / SLOTS : 0);
}

size_t scratch_allowance(const problem *stated)
{
    return MIN(stated->mine.workspace_limit,
               default_workspace_limit(&stated->task, &stated->mine)) /
           32;
}

int more_chunks(int chunks)
{
    return chunks < 4 ? chunks + 1 : chunks % 3 ? chunks / 2 * 3 : chunks / 3 * 4;
}

static size_t largest_chunk(const footprint *needs)
{
    return MAX(needs->chunk_bytes[SENT], needs->chunk_bytes[RECEIVED]);
}

bool has_enough_chunks(const problem *stated, const footprint *needs, size_t scratch, int chunks)
{
    size_t wanted = stated->params.chunk_bytes;
    size_t usual = needs->pinned ? USUAL_PINNED_CHUNK_BYTES : USUAL_DEVICE_CHUNK_BYTES;
    if (!wanted)
        wanted = chunks >= MOST_CHUNKS_BY_RULE
                     ? SIZE_MAX
                     : MAX(usual, needs->chunk_messages / FLOWS * USUAL_MESSAGE_BYTES);
    bool small_enough = largest_chunk(needs) <= MIN(wanted, LARGEST_CHUNK_BYTES);
    bool fits = footprint_bytes(needs) + scratch <= stated->mine.workspace_limit;
    /* Only a limit of the caller's own is worth many chunks that are unlikely to meet it. */
    bool hopeless = !stated->params.workspace_limit &&
                    needs->work_bytes + scratch >= stated->mine.workspace_limit;
    return (small_enough || chunks >= MOST_CHUNKS) &&
           (fits || chunks >= (hopeless ? MOST_CHUNKS_BY_RULE : MOST_CHUNKS_FOR_MEMORY));
}

gpu_status check_footprint(const problem *stated, const footprint *needs, size_t scratch)
{
    size_t total = footprint_bytes(needs) + scratch, limit = stated->params.workspace_limit;
    if (limit && total > limit)
        return gpu_fail(GPU_ERR_SCRATCH_LIMIT,
                        "fft: it needs %zu bytes of workspace, and workspace_limit is %zu", total,
                        limit);
    if (largest_chunk(needs) > LARGEST_CHUNK_BYTES)
        return gpu_fail(GPU_ERR_UNSUPPORTED,
                        "fft: its boxes are too large to go in %d chunks of 1 GiB; use more "
                        "processes",
                        MOST_CHUNKS);
    return GPU_OK;
}
