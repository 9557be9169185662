#include "exact/sha256.h"

#include "core/util.h"

#include <string.h>

/* The fractions of the cube roots of the first primes, and of their square roots. */
const uint32_t sha256_constants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};
static const uint32_t first_state[8] = {
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
};

static uint32_t rotate(uint32_t word, int bits)
{
    return word >> bits | word << (32 - bits);
}

static void take_block(uint32_t state[8], const uint8_t *block)
{
    uint32_t words[64];
    for (int i = 0; i < 16; i++, block += 4)
        words[i] = (uint32_t)block[0] << 24 | (uint32_t)block[1] << 16 | (uint32_t)block[2] << 8 |
                   block[3];
    for (int i = 16; i < 64; i++) {
        uint32_t early = words[i - 15], late = words[i - 2];
        words[i] = words[i - 16] + (rotate(early, 7) ^ rotate(early, 18) ^ early >> 3) +
                   words[i - 7] + (rotate(late, 17) ^ rotate(late, 19) ^ late >> 10);
    }
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
    uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
    for (int i = 0; i < 64; i++) {
        uint32_t choice = g ^ (e & (f ^ g)), majority = (a & b) | (c & (a | b));
        uint32_t sum = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + choice +
                       sha256_constants[i] + words[i];
        h = g, g = f, f = e, e = d + sum, d = c, c = b, b = a;
        a = sum + (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + majority;
    }
    const uint32_t mixed[8] = {a, b, c, d, e, f, g, h};
    for (int i = 0; i < 8; i++)
        state[i] += mixed[i];
}

void sha256_plain(uint32_t state[8], const uint8_t *blocks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        take_block(state, blocks + i * SHA256_BLOCK_BYTES);
}

void sha256_start(sha256 *hash, sha256_engine *engine)
{
    *hash = (sha256){.engine = engine};
    memcpy(hash->state, first_state, sizeof first_state);
}

void sha256_add(sha256 *hash, const void *data, size_t size)
{
    for (const uint8_t *next = data; size;) {
        size_t held = hash->size % SHA256_BLOCK_BYTES, taken;
        if (held == 0 && size >= SHA256_BLOCK_BYTES) {
            taken = size - size % SHA256_BLOCK_BYTES;
            hash->engine(hash->state, next, taken / SHA256_BLOCK_BYTES);
        } else {
            taken = MIN(size, SHA256_BLOCK_BYTES - held);
            memcpy(hash->pending + held, next, taken);
            if (held + taken == SHA256_BLOCK_BYTES)
                hash->engine(hash->state, hash->pending, 1);
        }
        hash->size += taken;
        next += taken;
        size -= taken;
    }
}

void sha256_finish(sha256 *hash, uint8_t out[GPU_DIGEST_BYTES])
{
    uint8_t padding[SHA256_BLOCK_BYTES + 8] = {0x80};
    uint64_t bits = 8 * hash->size;
    size_t length = round_up(hash->size + 1 + sizeof bits, SHA256_BLOCK_BYTES) - hash->size;
    for (size_t i = 0; i < sizeof bits; i++)
        padding[length - 1 - i] = (uint8_t)(bits >> 8 * i);
    sha256_add(hash, padding, length);
    for (int i = 0; i < GPU_DIGEST_BYTES; i++)
        out[i] = (uint8_t)(hash->state[i / 4] >> (24 - 8 * (i % 4)));
}
