/* Argument checks that ops share. `op` names the op in messages. */
#ifndef TANDEM_OPS_CHECKS_H
#define TANDEM_OPS_CHECKS_H

#include "core/tensor.h"

gpu_status check_output(const gpu_stream *stream, const char *op, const gpu_tensor *out);

/* An output and an input of one shape, each valid. They may still overlap. */
gpu_status check_same_shape(const gpu_stream *stream, const char *op, const gpu_tensor *out,
                            const gpu_tensor *in);

/* The same, and of one type. */
gpu_status check_alike(const gpu_stream *stream, const char *op, const gpu_tensor *out,
                       const gpu_tensor *in);

gpu_status check_apart(const char *op, const gpu_tensor *out, const gpu_tensor *in);

#endif
