/* Operations on tensors; docs/ops.md lists them, with their types and accuracy.
 *
 * Each takes a stream, its outputs, its inputs and then its options. It checks them, queues its
 * work and returns, and so works on a dry-run stream and in a graph. These hold unless an op says
 * otherwise:
 * - It computes what PyTorch's function of that name does, with the same names for the arguments.
 * - Views may have any strides. No output may overlap itself or another argument.
 * - Values are f16, bf16, f32 or f64, the same throughout a call. The first two are computed in f32
 *   and rounded once, and their statistics are f32. Indices are i32 or i64.
 * - A negative axis counts from the end. A tie goes to the lowest index.
 * - An index out of range, or negative, touches no memory: it reads as 0, its write is dropped, and
 *   the stream's next wait gives GPU_ERR_INDEX.
 * - The same call on the same device gives the same bits.
 * - gpu_foo_backward() takes the gradient of foo's result and overwrites those of its inputs. Where
 *   there are several, any may be NULL.
 *
 * Errors, which name the argument and leave all data as it was: GPU_ERR_INVALID for a wrong shape,
 * type, device, option or overlap; GPU_ERR_RANGE for a view that leaves its buffer;
 * GPU_ERR_MISALIGNED; GPU_ERR_UNSUPPORTED for arithmetic in a type that the device lacks;
 * GPU_ERR_SCRATCH_LIMIT. */
#ifndef TANDEM_OPS_H
#define TANDEM_OPS_H

#include <tandem/ops/attention.h>
#include <tandem/ops/elementwise.h>
#include <tandem/ops/embedding.h>
#include <tandem/ops/fft_helpers.h>
#include <tandem/ops/gemm.h>
#include <tandem/ops/gguf.h>
#include <tandem/ops/image.h>
#include <tandem/ops/indexing.h>
#include <tandem/ops/linalg.h>
#include <tandem/ops/loss.h>
#include <tandem/ops/moe.h>
#include <tandem/ops/norm.h>
#include <tandem/ops/quantize.h>
#include <tandem/ops/random.h>
#include <tandem/ops/reduce.h>
#include <tandem/ops/segment.h>
#include <tandem/ops/softmax.h>
#include <tandem/ops/sort.h>

#endif
