/* The AES generator in plain C, byte by byte as FIPS 197 states the cipher. */
#include "exact/aes.h"

#include "core/error.h"

#include <string.h>

#define ROUNDS 10

/* Times x, in GF(2^8). */
static uint8_t doubled(uint8_t value)
{
    return (uint8_t)(value << 1 ^ (value >> 7) * 0x1b);
}

/* The powers of 3 are all the elements but 0, and an inverse has the opposite exponent. */
static void make_substitutes(uint8_t substitutes[256])
{
    uint8_t powers[255] = {1};
    for (int i = 1; i < 255; i++)
        powers[i] = powers[i - 1] ^ doubled(powers[i - 1]);
    substitutes[0] = 0x63;
    for (int i = 0; i < 255; i++) {
        unsigned inverse = powers[(255 - i) % 255];
        unsigned spread = inverse ^ inverse << 1 ^ inverse << 2 ^ inverse << 3 ^ inverse << 4;
        substitutes[powers[i]] = (uint8_t)(spread ^ spread >> 8 ^ 0x63);
    }
}

static void advance_key(const uint8_t substitutes[256], uint8_t key[GPU_AES_BYTES],
                        uint8_t constant)
{
    for (int i = 0; i < GPU_AES_BYTES; i++)
        key[i] ^= i < 4 ? substitutes[key[12 + (i + 1) % 4]] ^ (i == 0 ? constant : 0) : key[i - 4];
}

static void mix_column(uint8_t column[4])
{
    uint8_t first = column[0], all = column[0] ^ column[1] ^ column[2] ^ column[3];
    for (int row = 0; row < 4; row++)
        column[row] ^= all ^ doubled(column[row] ^ (row < 3 ? column[row + 1] : first));
}

static void generate(const uint8_t substitutes[256], uint8_t *out, const uint8_t *block,
                     const uint8_t *first_key)
{
    uint8_t key[GPU_AES_BYTES], state[GPU_AES_BYTES], constant = 1;
    memcpy(key, first_key, sizeof key);
    for (int i = 0; i < GPU_AES_BYTES; i++)
        state[i] = block[i] ^ key[i];
    for (int round = 1; round <= ROUNDS; round++, constant = doubled(constant)) {
        uint8_t shifted[GPU_AES_BYTES];
        for (int i = 0; i < GPU_AES_BYTES; i++)
            shifted[i] = substitutes[state[(i + 4 * (i % 4)) % GPU_AES_BYTES]];
        for (int first = 0; first < GPU_AES_BYTES && round < ROUNDS; first += 4)
            mix_column(shifted + first);
        advance_key(substitutes, key, constant);
        for (int i = 0; i < GPU_AES_BYTES; i++)
            state[i] = shifted[i] ^ key[i];
    }
    for (int i = 0; i < GPU_AES_BYTES; i++)
        out[i] = state[i] ^ block[i];
}

static bool overlap(const void *a, size_t a_size, const void *b, size_t b_size)
{
    return (uintptr_t)a - (uintptr_t)b < b_size || (uintptr_t)b - (uintptr_t)a < a_size;
}

gpu_status gpu_aes128_mmo_reference(void *out, const void *data, size_t size, const void *key,
                                    size_t key_size)
{
    GPU_TRY(check_aes_sizes(size, key_size));
    REQUIRE(out);
    REQUIRE(data);
    REQUIRE(key);
    bool spoils_key = overlap(out, size, key, key_size);
    if (spoils_key || (out != data && overlap(out, size, data, size)))
        return gpu_fail(GPU_ERR_INVALID, "aes128_mmo: out overlaps %s; write to other memory",
                        spoils_key ? "key" : "data");
    uint8_t substitutes[256];
    make_substitutes(substitutes);
    for (size_t at = 0; at < size; at += GPU_AES_BYTES)
        generate(substitutes, (uint8_t *)out + at, (const uint8_t *)data + at,
                 (const uint8_t *)key + at % key_size);
    return GPU_OK;
}
