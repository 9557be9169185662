/* Small FFTs, checked against the definition. Any thread may call these. */
#ifndef TANDEM_TESTS_FAULTS_TRANSFORM_H
#define TANDEM_TESTS_FAULTS_TRANSFORM_H

#include <tandem/tandem.h>

#define LONGEST_TRANSFORM 512

typedef struct signal_values {
    float values[LONGEST_TRANSFORM][2];
} signal_values;

/* Whether kernels run, which they do not under the fake CUDA driver. That then takes launches. */
bool device_computes(const gpu_device *on);

/* Of a forward transform, out of place. */
fft_params transform_params(int64_t length, const char *engine);
signal_values known_signal(void);
/* GPU_ERR_MISMATCH unless this is the transform of the signal's first values. */
gpu_status check_spectrum(const signal_values *spectrum, int64_t length);

/* Runs a plan on buffers of its own, and checks the result. */
gpu_status run_transform(gpu_device *on, gpu_stream *queue, const fft_plan *plan, int64_t length);
/* The same, with a plan of its own. */
gpu_status plan_and_run_transform(gpu_device *on, gpu_stream *queue, int64_t length,
                                  const char *engine);

/* The engine "vendor" if the device has one that can run, and else "native". */
const char *other_engine(const gpu_device *on);

#endif
