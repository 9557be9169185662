// The decoder of each GGUF format, for every kernel that reads blocks. docs/gguf.md has their fields.
//
//   FORMAT_x                    such as FORMAT_Q4_K, whose blocks have BLOCK_VALUES in BLOCK_BYTES
//   ALIGNMENT                   2, 4 or 16, which divides the address of every block
//   SPAN                        4, 8 or 16: the values of a run that are read at once

// Value i is scale * (code - CODE_ZERO) + base, where its code is the CODE_BITS bits of byte i that
// start at `shift`. The other bits may be anything.
struct Run {
    uvec4 codes;
    int shift;
    float scale, base;
};

// ---- Fields, at a multiple of their size or of 4 from the block's start ----

float half_at(gpu_address at) { return decode_f16(load_u16(at, 0ul)); }
uint aligned_word(gpu_address at, int index) { return uint(load_fixed_i32(at, uint64_t(index))); }
uint funnel(uint low, uint high, int shift) { return uint(JOIN(low, high) >> shift); }

uint word_at(gpu_address at)
{
#if ALIGNMENT >= 4
    return aligned_word(at, 0);
#else
    return load_u16(at, 0ul) | load_u16(at, 1ul) << 16;
#endif
}

// SPAN bytes.
uvec4 span_at(gpu_address at)
{
#if SPAN == 4
    return lone(word_at(at));
#elif SPAN == 8
    return uvec4(word_at(at), word_at(at + 4ul), 0u, 0u);
#elif ALIGNMENT == 16
    return load_fixed_u32x4(at, 0ul);
#elif ALIGNMENT == 4
    return uvec4(aligned_word(at, 0), aligned_word(at, 1), aligned_word(at, 2), aligned_word(at, 3));
#else
    // Five loads in place of eight. The first may start two bytes early, which is still inside the
    // buffer, but a whole word at the end might not be.
    gpu_address early = at & ~3ul;
    int shift = int(uint(at) & 2u) * 8;
    uvec4 words = uvec4(aligned_word(early, 0), aligned_word(early, 1), aligned_word(early, 2), aligned_word(early, 3));
    return uvec4(funnel(words.x, words.y, shift), funnel(words.y, words.z, shift), funnel(words.z, words.w, shift),
                 funnel(words.w, load_u16(at, 7ul), shift));
#endif
}

// ---- Codes, four to a word ----

#define BY_WORD(OF_WORD) uvec4(OF_WORD(x), OF_WORD(y), OF_WORD(z), OF_WORD(w))

// In each byte, `width` bits of `low`, and above them those of `high`.
uvec4 stacked(uvec4 low, int low_shift, int width, uvec4 high, int high_shift)
{
    uint mask = ((1u << width) - 1u) * 0x01010101u;
#define STACKED(word) ((low.word >> low_shift & mask) | (funnel(high.word, high.word, (high_shift - width) & 31) & ~mask))
    return BY_WORD(STACKED);
}

// Sixteen bits, as the lowest bit of each byte.
uint spread_nibble(uint bits) { return (bits & 15u) * 0x00204081u; }
uvec4 spread_bits(uint bits)
{
    return uvec4(spread_nibble(bits), spread_nibble(bits >> 4), spread_nibble(bits >> 8), spread_nibble(bits >> 12));
}

// Bytes with a sign, counted from -128.
uvec4 from_least(uvec4 bytes)
{
#define FLIPPED(word) (bytes.word ^ 0x80808080u)
    return BY_WORD(FLIPPED);
}

// ---- The formats ----

#if FORMAT_Q4_1 || FORMAT_Q5_1 || FORMAT_Q2_K || FORMAT_Q4_K || FORMAT_Q5_K
#define HAS_BASE 1
#define CODE_ZERO 0
#else
#define HAS_BASE 0
#define CODE_ZERO (1 << (CODE_BITS - 1))
#endif

#define SIBLINGS (ALTERNATES != 0 ? RUNS : RUNS / 2)
#define FIELD(offset) (block + gpu_address(uint(offset)))
#define CODES(offset) span_at(FIELD((offset) + first))

// SPAN values of a run, from its value `first` on.
Run read_run(gpu_address block, int piece, int run, int first)
{
#if FORMAT_Q4_0
    Run found = {CODES(2), 4 * run, half_at(block), 0.0f};
#elif FORMAT_Q4_1
    vec2 factors = quick_f16x2_from_bits(word_at(block));
    Run found = {CODES(4), 4 * run, factors.x, factors.y};
#elif FORMAT_Q5_0 || FORMAT_Q5_1
    uvec4 fifths = spread_bits(load_u16(FIELD(2 + 2 * HAS_BASE + 2 * run), 0ul) >> first);
    Run found = {stacked(CODES(6 + 2 * HAS_BASE), 4 * run, 4, fifths, 0), 0, half_at(block), half_at(FIELD(2))};
#elif FORMAT_Q8_0 || FORMAT_Q8_1
    Run found = {from_least(CODES(BLOCK_BYTES - 32 + 16 * run)), 0, half_at(block), 0.0f};
#elif FORMAT_Q8_K
    Run found = {from_least(CODES(4 + 32 * piece + 16 * run)), 0, f32_from_bits(word_at(block)), 0.0f};

#elif FORMAT_Q4_K || FORMAT_Q5_K
#if ALIGNMENT == 16
    uvec4 head = load_fixed_u32x4(block, 0ul);
#else
    uvec4 head = uvec4(word_at(block), word_at(FIELD(4)), word_at(FIELD(8)), word_at(FIELD(12)));
#endif
    // The first four scales and minimums lend their bytes' top two bits to the last four.
    uint scales = piece < 2 ? head.y : (head.w & 0x0f0f0f0fu) | (head.y >> 2 & 0xf0f0f0f0u);
    uint minimums = piece < 2 ? head.z : (head.w >> 4 & 0x0f0f0f0fu) | (head.z >> 2 & 0xf0f0f0f0u);
    int upper = run >> 1, place = 16 * (piece & 1) + 8 * upper, within = 16 * (run & 1);
    vec2 factors = quick_f16x2_from_bits(head.x);
    Run found = {CODES(BLOCK_BYTES - 128 + 32 * piece + within), 4 * upper, factors.x * float(scales >> place & 63u),
                 -(factors.y * float(minimums >> place & 63u))};
#if FORMAT_Q5_K
    found.codes = stacked(found.codes, found.shift, 4, CODES(16 + within), 2 * piece + upper);
    found.shift = 0;
#endif

#else
    // Each half of the block has eight runs, and a byte has two bits of every other one.
    int side = piece >> 1, odd = piece & 1, within = 16 * odd;
    uint64_t even = uint64_t(uint(2 * run));
#if FORMAT_Q2_K
    uint both = load_u8(FIELD(8 * side + odd), even);
    vec2 factors = quick_f16x2_from_bits(word_at(FIELD(80)));
    Run found = {CODES(16 + 32 * side + within), 2 * run, factors.x * float(both & 15u), -(factors.y * float(both >> 4))};
#elif FORMAT_Q3_K
    uint lower = load_u8(FIELD(96 + odd), even) >> 4 * side & 15u;
    uint upper = load_u8(FIELD(96 + odd), 8ul + (even & 2ul)) >> 4 * side >> (run & 2) & 3u;
    Run found = {stacked(CODES(32 + 32 * side + within), 2 * run, 2, CODES(within), 4 * side + run), 0,
                 half_at(FIELD(108)) * float(int(lower | upper << 4) - 32), 0.0f};
#elif FORMAT_Q6_K
    uvec4 lower = CODES(64 * side + 32 * (run & 1) + within);
    Run found = {stacked(lower, 4 * (run >> 1), 4, CODES(128 + 32 * side + within), 2 * run), 0,
                 half_at(FIELD(208)) * float(load_i8(FIELD(192 + 8 * side + odd), even)), 0.0f};
#endif
#endif
    return found;
}

// ---- From codes to numbers ----

#define CODE_MASK ((1u << CODE_BITS) - 1u)
#define TWO_TO_THE_23 0x4b000000u

// SPAN values from a column that is a multiple of that, with their `shift` made 0. The row is given
// by its first block. Spans that lie 32 columns apart in one piece are siblings, and a caller that
// counts them by a constant has what they share read once.
Run read_span(gpu_address row, uint column, int sibling)
{
    uvec2 place = piece_of_run(rem(column, uint(BLOCK_VALUES)) / 16u);
    gpu_address block = row + uint64_t(column / uint(BLOCK_VALUES)) * BLOCK_BYTES;
    Run found = read_run(block, int(place.x), int(place.y) | sibling * (RUNS / SIBLINGS), int(column & 15u));
#define SHIFTED(word) (found.codes.word >> found.shift)
    found.codes = BY_WORD(SHIFTED);
    found.shift = 0;
    return found;
}

// code - CODE_ZERO. A conversion would be slower, so the code stays where it is, under an exponent
// that makes its last bit worth 1. `exponent` is TWO_TO_THE_23: from a parameter it lies in a
// register, and one instruction both masks and merges.
float level_in(Run span, int i, uint exponent)
{
    int place = 8 * (i & 3), dropped = place + CODE_BITS > 23 ? 16 : 0;
    place -= dropped;
    uint code = word_in(span.codes, i >> 2) >> dropped & CODE_MASK << place;
    return f32_from_bits(code | (exponent - (uint(place) << 23))) - float((1 << (23 - place)) + CODE_ZERO);
}

// As bf16_bits(), in half the instructions. A span's values can be NaN only if none is finite, and
// those need no rounding, so one test serves them all.
uint bf16_in_span(Run span, float value)
{
    float size = HAS_BASE != 0 ? abs(span.scale) + abs(span.base) : span.scale;
    uint rounds = uint((f32_bits(size) & 0x7f800000u) != 0x7f800000u);
    return (f32_bits(value) + 0x7fffu * rounds + (f32_bits(value) >> 16 & rounds)) >> 16;
}

// A span as a chunk of the STORED type.
uvec4 encode_span(Run span, uint exponent)
{
    uvec4 chunk = uvec4(0u);
    UNROLL for (int i = 0; i < SPAN; i++) {
        // Where there is a base the product is exact, so that fusing changes nothing.
        float level = level_in(span, i, exponent);
        float value = HAS_BASE != 0 ? fma(span.scale, level, span.base) : span.scale * level;
#if STORED_f32
        uint bits = f32_bits(value);
#elif STORED_bf16
        uint bits = bf16_in_span(span, value);
#elif DECODES
        uint bits = f16_bits(value); // It is widened again, which a driver may cancel against the quick kind.
#else
        uint bits = quick_f16_bits(value);
#endif
        put_bits(chunk, i, STORED_BITS, lone(bits));
    }
    return chunk;
}
