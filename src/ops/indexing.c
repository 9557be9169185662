/* The indexing family. */
#include "ops/checks.h"
#include "ops/layout.h"

#include <tandem/ops.h>

gpu_status gpu_copy(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *in)
{
    REQUIRE(stream);
    REQUIRE(out);
    REQUIRE(in);
    GPU_TRY(check_alike(stream, "copy", out, in));
    bool onto_itself = out->buffer &&
                       same_location((gpu_location){out->buffer, out->offset},
                                     (gpu_location){in->buffer, in->offset}) &&
                       tensors_same_layout(out, in);
    if (onto_itself || tensor_count(out) == 0)
        return GPU_OK;
    GPU_TRY(check_apart("copy", out, in));
    RETURN_LOCKED(stream, layout_copy(stream, out, in));
}
