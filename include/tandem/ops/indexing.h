/* Moving values by strides, indices and masks. tandem/ops.h has the rules that all ops share. */
#ifndef TANDEM_OPS_INDEXING_H
#define TANDEM_OPS_INDEXING_H

#include <tandem/tensor.h>

/* Copies bit for bit between views of one shape and of any one type. */
GPU_API gpu_status gpu_copy(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input);

#endif
