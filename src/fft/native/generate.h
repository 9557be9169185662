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
/* The same where the nested prime's stage would be the one, and this is the phase beside it. */
void write_nested_pass_twiddles(const cursor *at, domain in);

/* For a packed loop: its real values, two at a time, and its half spectrum. */
bool pairs_may_be_aligned(const pass *work, port_index end);
const char *read_real_pair(const cursor *at, site where);
void write_real_pair(const cursor *at, site where, const char *value);
/* Comes before the loop over `r` in which the next is called. */
void prepare_packing_twiddles(const cursor *at, domain in);
void write_half_spectrum(const cursor *at, site where, const char *value, const char *mirror);

/* The inverse packs its half spectrum in phase 1, from each point and its mirror. Frequency zero
 * has frequency n/2 in the mirror's place, which is in no tile and so is loaded apart. */
void write_nyquist_loads(writer *out, const tile *plan);
void write_packing(const cursor *at);

/* The index of the opposite frequency in a transformed loop. */
const char *opposite_position(const cursor *at, int loop_index, domain in);

/* The work of an inner phase. */
void write_inner_stage(const cursor *at);

/* The index, in the nested prime's digit, of the point that the convolution takes in or gives out
 * here. Sets `exists` to a condition if there may be none. */
const char *nested_index(const cursor *at, domain in, const char **exists);
const char *rader_index(writer *out, int prime, domain in, const char *point);

/* Whether a lane at the centre of Rader's convolution has frequency zero. */
const char *keeps_first_point(const cursor *at);

#endif
