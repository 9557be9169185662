/* Writing out the unrolled loops of a generated kernel.
 *
 * UNROLL is only a hint. Where a driver declines it, as NVIDIA's for Vulkan does for some short
 * loops in f64, the arrays that the loop indexes leave the registers and the kernel takes twice as
 * long. In f32 that has not been seen, and the longer text would only be slower to compile. */
#ifndef TANDEM_VULKAN_UNROLL_H
#define TANDEM_VULKAN_UNROLL_H

#include "core/bytes.h"

/* Adds `source` to `text`. If main() works in f64, each `UNROLL for (int i = 0; i < 8; i++)`, with
 * numbers for both bounds, becomes a block for each turn. No body may have `break` or `continue`.
 */
void unroll_loops(const char *source, bytes *text);

#endif
