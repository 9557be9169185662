// What math.glsl, which follows, needs to know of f32; and what it shares between precisions.

// The binary digits of 2/pi, after 64 zeros.
const uint tandem_two_over_pi[42] = {
    0u,          0u,          0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u,
    0x3c439041u, 0xfe5163abu, 0xdebbc561u, 0xb7246e3au, 0x424dd2e0u, 0x06492eeau, 0x09d1921cu,
    0xfe1deb1cu, 0xb129a73eu, 0xe88235f5u, 0x2ebb4484u, 0xe99c7026u, 0xb45f7e41u, 0x3991d639u,
    0x835339f4u, 0x9c845f8bu, 0xbdf9283bu, 0x1ff897ffu, 0xde05980fu, 0xef2f118bu, 0x5a0a6d1fu,
    0x6d367ecfu, 0x27cb09b7u, 0x4f463f66u, 0x9e5fea2du, 0x7527bac7u, 0xebe5f17bu, 0x3d0739f7u,
    0x8a5292eau, 0x6bfb5fb1u, 0x1f8d5d08u, 0x56033046u, 0xfc7b6babu, 0xf0cfbc20u, 0x9af4361du};

// digits * 2^exponent * 2/pi modulo 4, as a number of 192 bits with two before the point. Earlier
// bits of 2/pi add only multiples of 4, so a window of the table is enough (Payne and Hanek).
void tandem_quarter_turns(uint64_t digits, int exponent, out uint product[6])
{
    int first = exponent + 62;
    uint64_t carry = 0ul;
    for (int i = 0; i < 6; i++) {
        int word = first / 32 + 5 - i;
        uint64_t pair = (uint64_t(tandem_two_over_pi[word]) << 32) | tandem_two_over_pi[word + 1];
        uint64_t window = uint64_t(uint(pair >> (32 - (first & 31))));
        uint64_t low = window * uint(digits) + uint(carry);
        product[i] = uint(low);
        carry = (low >> 32) + (carry >> 32) + window * (digits >> 32);
    }
}

#define TANDEM_REAL float
#define TANDEM_BITS uint
#define TANDEM_SIGNED int
#define TANDEM_BITS_OF f32_bits
#define TANDEM_FROM_BITS f32_from_bits
#define TANDEM_FRACTION_BITS 23
#define TANDEM_BIAS 127
// Series are cut where the next term is below the last place.
#define TANDEM_TERMS(f32, f64) f32
// Constants in parts, the first of which have few digits, so that their multiples are exact.
#define TANDEM_LN2_0 0.693145751953125f
#define TANDEM_LN2_1 1.428606765330187e-06f
#define TANDEM_HALF_PI_0 1.57080078125f
#define TANDEM_HALF_PI_1 -4.454515874385834e-06f
#define TANDEM_HALF_PI_2 6.077272018956137e-11f
#define TANDEM_HALF_PI_3 -1.7151245100058819e-15f
#define TANDEM_SMALL_ANGLE 1024.0f
#define TANDEM_ERF_IS_ONE 4.0f

// A Chebyshev fit of erfc(x) exp(x^2) for 1 <= x <= 4, in t = 2 / (2 + x) - 0.45.
float tandem_scaled_erfc(float t)
{
    const float terms[8] = {0.120852433f, -0.0958401099f, -0.201428093f, 0.11313656f,
                            0.61444974f,  0.873028312f,   0.762410384f,  0.215015137f};
    float sum = 0.0f;
    [[unroll]] for (int i = 0; i < 8; i++)
        sum = fma(sum, t, terms[i]);
    return sum;
}
