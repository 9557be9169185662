/* Checks that portable source stays in the subset of docs/kernels.md. */
#ifndef TANDEM_KERNEL_LINT_H
#define TANDEM_KERNEL_LINT_H

#include <tandem/base.h>

/* Adds to `needs` the gpu_capability bits that the source uses outside any #if. */
gpu_status lint_source(const char *source, bool is_struct_body, uint64_t *needs);

#endif
