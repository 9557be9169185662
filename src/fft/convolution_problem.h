/* A convolution, checked and with its defaults filled in. */
#ifndef TANDEM_FFT_CONVOLUTION_PROBLEM_H
#define TANDEM_FFT_CONVOLUTION_PROBLEM_H

#include "core/tensor.h"

#include <tandem/convolution.h>

typedef struct convolution_problem {
    gpu_tensor input, filter, output; /* With no buffers. */
    tensor_span input_span, filter_span, output_span;
    unsigned axis_mask;
    fft_convolution_mode mode;
    bool correlate;
    bool in_place;
    size_t workspace_limit;
} convolution_problem;

gpu_status convolution_from_params(const gpu_device *device, const fft_convolution_params *params,
                                   convolution_problem *problem);

#endif
