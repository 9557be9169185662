/* Non-maximum suppression. The boxes are ranked and cut into blocks, and each finds its rivals
 * within its block. Then, block by block, one group settles which are kept, and those drop the
 * later boxes that they clash with. No mask is thus wider than a block. */
#include "ops/moves.h"
#include "ops/sort/sorting.h"

#include <tandem/ops/image.h>

#include <math.h>

#define BLOCK 1024
#define BLOCK_DEFINE "BLOCK=1024"
#define WORD_BITS 32
#define BLOCK_WORDS (BLOCK / WORD_BITS)

GPU_KERNEL_STRUCT(block_params, gpu_address rivals, dropped, kept, chosen, totals;
                  uint64_t pitch, start, boxes;);

extern const char nms_text[], nms_block_text[];
static const builtin_kernel block_kernel = {"nms_block", nms_block_text, block_params_fields};

typedef struct suppression {
    int64_t boxes;
    double threshold;
    gpu_tensor order;   /* The index of the box at each place of the ranking. */
    gpu_tensor ranked;  /* [place, corner]. */
    gpu_tensor rivals;  /* [word, place]: bits of the better boxes of its block that it overlaps. */
    gpu_tensor dropped; /* A bit for each place. */
    gpu_tensor kept;    /* A bit for each place of the latest block. */
    gpu_tensor chosen;  /* The places that are kept. */
    gpu_tensor totals;  /* How many those are before each block, and after the last. */
} suppression;

static gpu_status rank_boxes(op_call *call, const suppression *work, const gpu_tensor *boxes,
                             const gpu_tensor *scores)
{
    GPU_TRY(sort_rows(call, NULL, &work->order, scores, true, 0));
    op_job gather = {.body = "y = x_at(index, corner);",
                     .operands = {OUT(y, &work->ranked), TABLE(x, boxes),
                                  IN(index, VIEW(view_along(&work->order, 2, 0))),
                                  POSITION(corner, VIEW(view_positions(boxes, 1u << 1)))}};
    GPU_TRY(run_map(call, &gather));
    op_job compare = {.sources = {nms_text},
                      .kernel = "nms_find_rivals",
                      .defines = BLOCK_DEFINE,
                      .operands = {OUT(rivals, &work->rivals), TABLE(ranked, &work->ranked),
                                   POSITION(word, VIEW(view_positions(&work->rivals, 1u << 0))),
                                   POSITION(place, VIEW(view_positions(&work->rivals, 1u << 1)))},
                      .scalars = {REAL_SCALAR(threshold, work->threshold)},
                      .heavy = true};
    return run_map(call, &compare);
}

static gpu_location element_of(const gpu_tensor *dense, int64_t index)
{
    return (gpu_location){dense->buffer,
                          dense->offset + (size_t)index * gpu_dtype_size(dense->dtype)};
}

static gpu_status settle_block(op_call *call, const suppression *work, int64_t start)
{
    block_params params = {.pitch = (uint64_t)work->boxes,
                           .start = (uint64_t)start,
                           .boxes = (uint64_t)MIN(work->boxes - start, BLOCK)};
    const gpu_location buffers[] = {element_of(&work->rivals, start),
                                    element_of(&work->dropped, start / WORD_BITS),
                                    element_of(&work->kept, 0), element_of(&work->chosen, 0),
                                    element_of(&work->totals, start / BLOCK)};
    gpu_launch launch = LAUNCH(params, buffers, 1);
    return op_launch_builtin(call, &block_kernel, BLOCK_DEFINE, BUILTIN_GROUP_THREADS, &launch);
}

static gpu_status drop_later(op_call *call, const suppression *work, int64_t start)
{
    gpu_tensor space = {.rank = 2, .shape = {BLOCK_WORDS, MAX(work->boxes - start - BLOCK, 0)}};
    op_job job = {.sources = {nms_text},
                  .kernel = "nms_drop_later",
                  .defines = BLOCK_DEFINE,
                  .operands = {POSITION(later, VIEW(view_positions(&space, 1u << 1))),
                               POSITION(word, VIEW(view_positions(&space, 1u << 0))),
                               TABLE(kept, &work->kept), TABLE(ranked, &work->ranked),
                               TABLE(dropped, &work->dropped)},
                  .scalars = {REAL_SCALAR(threshold, work->threshold), INDEX_SCALAR(start, start)},
                  .space = &space,
                  .heavy = true};
    return run_map(call, &job);
}

static gpu_status suppress(op_call *call, const gpu_tensor *out, const gpu_tensor *count,
                           const gpu_tensor *boxes, const gpu_tensor *scores, double threshold)
{
    suppression work = {boxes->shape[0], threshold};
    int64_t words = (int64_t)ceil_div((uint64_t)work.boxes, WORD_BITS);
    int64_t blocks = (int64_t)ceil_div((uint64_t)work.boxes, BLOCK);
    work.order = SCRATCH(call, out->dtype, work.boxes);
    work.ranked = SCRATCH(call, compute_dtype(boxes->dtype), work.boxes, 4);
    work.rivals = SCRATCH(call, GPU_U32, MIN(words, BLOCK_WORDS), work.boxes);
    work.dropped = SCRATCH(call, GPU_U32, words);
    work.kept = SCRATCH(call, GPU_U32, BLOCK_WORDS);
    work.chosen = SCRATCH(call, GPU_I64, work.boxes);
    work.totals = SCRATCH(call, GPU_I64, blocks + 1);
    GPU_TRY(zero_tensor(call, &work.dropped));
    GPU_TRY(zero_tensor(call, &work.totals));
    if (work.boxes)
        GPU_TRY(rank_boxes(call, &work, boxes, scores));
    for (int64_t start = 0; start < work.boxes; start += BLOCK) {
        GPU_TRY(settle_block(call, &work, start));
        GPU_TRY(drop_later(call, &work, start));
    }
    gpu_tensor total = view_remove(VIEW(view_slice(&work.totals, 0, blocks, 1, 1)), 0);
    GPU_TRY(cast_tensor(call, count, &total));
    op_job list = {.body = "y = -1; if (slot < total) y = order_at(chosen_at(slot));",
                   .operands = {OUT(y, out), POSITION(slot, VIEW(view_positions(out, 1u << 0))),
                                IN(total, &total), TABLE(order, &work.order),
                                TABLE(chosen, &work.chosen)},
                   .heavy = true};
    return run_map(call, &list);
}

gpu_status gpu_nms(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *count,
                   const gpu_tensor *boxes, const gpu_tensor *scores, double iou_threshold)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(boxes, FLOATS), READS(scores, FLOATS),
                     WRITES(out, INTEGERS), WRITES(count, INTEGERS)));
    GPU_TRY(expect_rank(&call, boxes, 2, 2));
    GPU_TRY(EXPECT_SHAPE(&call, boxes, boxes->shape[0], 4));
    GPU_TRY(EXPECT_SHAPE(&call, scores, boxes->shape[0]));
    GPU_TRY(expect_rank(&call, out, 1, 1));
    GPU_TRY(expect_rank(&call, count, 0, 0));
    GPU_TRY(expect_room_for(&call, out, boxes->shape[0] - 1));
    GPU_TRY(expect_room_for(&call, count, boxes->shape[0]));
    if (isnan(iou_threshold))
        return op_refuse(&call, "iou_threshold is %g; it must be a number", iou_threshold);
    return OP_RUN(&call, suppress(&call, out, count, boxes, scores, iou_threshold));
}
