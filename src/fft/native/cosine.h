/* Cosine and sine transforms of real data, as DFTs under layers. */
#ifndef TANDEM_FFT_NATIVE_COSINE_H
#define TANDEM_FFT_NATIVE_COSINE_H

#include "fft/native/job.h"

/* Makes a job's DFT along that axis into SciPy's transform of that kind, unscaled. */
void add_cosine_layers(job *work, int axis, fft_kind kind, bool orthogonal);

/* Of the DFT that such a transform is. */
int64_t dft_length(fft_kind kind, int64_t length);

fft_kind inverse_kind(fft_kind kind);

#endif
