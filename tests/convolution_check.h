/* Checking a convolution against FFTW in long double. */
#ifndef TANDEM_TESTS_CONVOLUTION_CHECK_H
#define TANDEM_TESTS_CONVOLUTION_CHECK_H

#include "fft_check.h"

/* Skips the test if the device lacks the precision. */
fft_convolution *new_convolution(const fft_convolution_params *params);

/* A plan with guarded arrays, and the result that is due. */
typedef struct convolution_trial {
    fft_convolution *plan;
    fft_convolution_info info;
    reference_convolution problem;
    guarded input, filter, output;
    fft_convolution_buffers buffers;
    exact *filter_values, *wanted;
    long double mean_power;
    error_sum errors;
    char name[512];
} convolution_trial;

/* The arrays lie `offset` elements into their buffers. `params` must outlive the trial. */
convolution_trial new_convolution_trial(const fft_convolution_params *params, size_t offset);

/* Gives the input new values, and the filter too if asked, and works out the result. */
void refill_convolution(convolution_trial *trial, bool filter_too);

/* After an execution, fails unless the result is right and every other byte is as it was. */
void check_convolved(convolution_trial *trial);

/* All of the above, with as many executions as the result's size calls for. */
void check_convolution(const fft_convolution_params *params, size_t offset);

#endif
