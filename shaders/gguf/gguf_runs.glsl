// How a row of GGUF blocks is shared out. A run is 16 neighbouring values, which have one scale. A
// piece is the RUNS runs that share bytes: neighbours, or if ALTERNATES every other one of eight.

// The piece of a run that is counted from the start of a block or a row, and its place in that.
uvec2 piece_of_run(uint run)
{
#if ALTERNATES
    return uvec2(run >> 3 << 1 | (run & 1u), run >> 1 & 3u);
#else
    return uvec2(run / uint(RUNS), rem(run, uint(RUNS)));
#endif
}

// The matrix-vector product takes a code as code / 2^24. Its vectors are scaled to make up half of
// that, which leaves them as much range above as below.
#define VECTOR_SCALE 4096.0f
