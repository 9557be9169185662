/* Tandem: one GPU program on Vulkan or CUDA. This header includes the whole API, except that
 * tandem/vulkan.h comes only after Vulkan's own header, and tandem/mpi.h stands apart.
 *
 * Rules that hold for every call:
 * - A call that can fail returns gpu_status, and gpu_last_error() then says why. A call that fails
 *   to make a handle leaves it NULL.
 * - Parameter and info structs start with struct_size, which their initialiser macro sets. A field
 *   left at zero takes its default. A later release adds fields only past a struct's old size, and
 *   so never in its padding. A struct without struct_size never grows, and no constant changes its
 *   number. An enum may gain values.
 * - Any thread may make any call. Calls on one stream are serialised.
 * - Handles may be destroyed in any order, even while queued work uses them. Destroying NULL does
 *   nothing. No other call may use a handle during or after its destruction.
 * - The library never prints, aborts or exits. */
#ifndef TANDEM_TANDEM_H
#define TANDEM_TANDEM_H

#include <tandem/base.h>
#include <tandem/buffer.h>
#include <tandem/cache.h>
#include <tandem/convolution.h>
#include <tandem/cuda.h>
#include <tandem/device.h>
#include <tandem/event.h>
#include <tandem/evidence.h>
#include <tandem/exact.h>
#include <tandem/fft.h>
#include <tandem/gemm.h>
#include <tandem/graph.h>
#include <tandem/kernel.h>
#include <tandem/ops.h>
#include <tandem/share.h>
#include <tandem/stream.h>
#include <tandem/tensor.h>
#include <tandem/tuning.h>

#ifdef VK_VERSION_1_2
#include <tandem/vulkan.h>
#endif

#endif
