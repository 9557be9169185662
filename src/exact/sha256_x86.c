/* SHA-256 on x86's SHA extensions. A digest's root is one long hash, which no device can share out,
 * so this sets the pace of a whole digest. */
#include "exact/sha256.h"

#if defined(__x86_64__) && defined(__GNUC__)
#include <cpuid.h>
#include <immintrin.h>
#include <stdatomic.h>

__attribute__((target("sha,ssse3"))) static void take_blocks(uint32_t state[8],
                                                             const uint8_t *blocks, size_t count)
{
    /* The instructions keep the state's words in this order. */
    const int *words = (const int *)state;
    __m128i abef = _mm_set_epi32(words[0], words[1], words[4], words[5]);
    __m128i cdgh = _mm_set_epi32(words[2], words[3], words[6], words[7]);
    const __m128i big_endian = _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);
    for (; count; count--, blocks += SHA256_BLOCK_BYTES) {
        __m128i abef_before = abef, cdgh_before = cdgh, fours[4];
#pragma GCC unroll 16
        for (int i = 0; i < 16; i++) {
            __m128i *four = &fours[i % 4];
            if (i < 4) {
                *four = _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)blocks + i), big_endian);
            } else {
                __m128i last = fours[(i + 3) % 4];
                __m128i seven_back = _mm_alignr_epi8(last, fours[(i + 2) % 4], 4);
                __m128i early = _mm_sha256msg1_epu32(*four, fours[(i + 1) % 4]);
                *four = _mm_sha256msg2_epu32(_mm_add_epi32(early, seven_back), last);
            }
            __m128i sums =
                _mm_add_epi32(*four, _mm_loadu_si128((const __m128i *)sha256_constants + i));
            /* Two rounds make one half of the state the other, so after four they are back. */
            cdgh = _mm_sha256rnds2_epu32(cdgh, abef, sums);
            abef = _mm_sha256rnds2_epu32(abef, cdgh, _mm_unpackhi_epi64(sums, sums));
        }
        abef = _mm_add_epi32(abef, abef_before);
        cdgh = _mm_add_epi32(cdgh, cdgh_before);
    }
    uint32_t halves[8];
    _mm_storeu_si128((__m128i *)halves, abef);
    _mm_storeu_si128((__m128i *)halves + 1, cdgh);
    static const int places[8] = {3, 2, 7, 6, 1, 0, 5, 4};
    for (int i = 0; i < 8; i++)
        state[i] = halves[places[i]];
}

static bool has_extensions(void)
{
    unsigned a, b, c, d;
    return __get_cpuid(1, &a, &b, &c, &d) && c & bit_SSSE3 &&
           __get_cpuid_count(7, 0, &a, &b, &c, &d) && b & bit_SHA;
}

sha256_engine *sha256_fastest(void)
{
    /* Asking takes microseconds in a virtual machine. */
    static sha256_engine *_Atomic chosen;
    if (!chosen)
        chosen = has_extensions() ? take_blocks : sha256_plain;
    return chosen;
}
#else
sha256_engine *sha256_fastest(void)
{
    return sha256_plain;
}
#endif
