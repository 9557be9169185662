/* SHA-256 (FIPS 180-4) on the host. */
#ifndef TANDEM_EXACT_SHA256_H
#define TANDEM_EXACT_SHA256_H

#include <tandem/exact.h>

#define SHA256_BLOCK_BYTES 64

/* An implementation: it takes whole blocks into the state. */
typedef void sha256_engine(uint32_t state[8], const uint8_t *blocks, size_t count);

/* Portable C. The references use it, and so share no hashing with a device's results. */
sha256_engine sha256_plain;

/* The processor's own instructions if it has them, and else the plain one. */
sha256_engine *sha256_fastest(void);

extern const uint32_t sha256_constants[64];

typedef struct sha256 {
    sha256_engine *engine;
    uint32_t state[8];
    uint64_t size;
    uint8_t pending[SHA256_BLOCK_BYTES];
} sha256;

void sha256_start(sha256 *hash, sha256_engine *engine);
void sha256_add(sha256 *hash, const void *data, size_t size);
void sha256_finish(sha256 *hash, uint8_t out[GPU_DIGEST_BYTES]);

#endif
