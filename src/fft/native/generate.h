/* Writing a pass as a kernel, and the pieces that its files lend each other. */
#ifndef TANDEM_FFT_NATIVE_GENERATE_H
#define TANDEM_FFT_NATIVE_GENERATE_H

#include "fft/native/lanes.h"
#include "fft/native/tables.h"

/* `functions` is the caller's source, or NULL. */
void write_kernel(writer *out, const tile *plan, const char *functions);

/* Moves the points into a phase's array, `v` and its number, from that of the phase before. A
 * mirrored phase gets the opposite points in `mirror`. */
void write_exchange(writer *out, const tile *plan, int reader);

/* The twiddles between this phase's stage and the next. */
void write_stage_twiddles(const cursor *at);

/* Those between this pass and the one nearer the signal, if this phase is the one to apply them. */
void write_pass_twiddles(const cursor *at, domain in);

/* For a packed loop: its real values, two at a time, and its half spectrum. */
bool pairs_may_be_aligned(const pass *work, port_index end);
const char *read_real_pair(const cursor *at, site where);
void write_real_pair(const cursor *at, site where, const char *value);
void write_half_spectrum(const cursor *at, site where, const char *value, const char *mirror);

/* The inverse packs its half spectrum in phase 1, from each point and its mirror. Frequency zero
 * has frequency n/2 in the mirror's place, which is in no tile and so is loaded apart. */
void write_nyquist_loads(writer *out, const tile *plan);
void write_packing(const cursor *at);

/* The index of the opposite frequency in a transformed loop. */
const char *opposite_position(const cursor *at, int loop_index, domain in);

/* For Rader's algorithm: where a permuted phase's point lies in the convolution, and the work on
 * frequency zero, whose value `sum` had before the multiplication. */
const char *rader_position(const cursor *at, int loop_index);
void write_rader_centre(const cursor *at, const char *sum);

#endif
