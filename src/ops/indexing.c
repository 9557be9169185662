/* The indexing family. */
#include "ops/moves.h"

#include <tandem/ops/indexing.h>

gpu_status gpu_copy(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, ANY_TYPE | ONLY_MOVED | MAY_BE_OUTPUT),
                     WRITES(out, type_of(input) | ONLY_MOVED)));
    GPU_TRY(expect_like(&call, out, input));
    /* Past the checks, views that overlap are one and the same. */
    return tensors_may_overlap(out, input) ? GPU_OK : copy_tensor_directly(&call, out, input);
}
