/* The stage digest on the host. */
#ifndef TANDEM_EXACT_DIGEST_H
#define TANDEM_EXACT_DIGEST_H

#include "core/util.h"
#include "exact/sha256.h"

/* Records are hashed and stored as they lie in memory, which the devices share. */
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Tandem needs a little-endian host"
#endif

/* The bytes that the hashes of the leaves of `size` bytes take. */
static inline size_t leaves_size(uint64_t size)
{
    return (size_t)ceil_div(size, GPU_LEAF_BYTES) * GPU_DIGEST_BYTES;
}

/* The hash to which the leaves of `size` bytes are to be added. */
void root_start(sha256 *root, sha256_engine *engine, uint64_t size);

void hash_leaves(sha256_engine *engine, uint8_t *leaves, const void *data, size_t size);

/* A digest of bytes that come in pieces, and whose number is known. */
typedef struct digester {
    sha256 root;
    size_t held;
    uint8_t leaf[GPU_LEAF_BYTES];
} digester;

void digester_start(digester *state, sha256_engine *engine, uint64_t size);
void digester_add(digester *state, const void *data, size_t size);
void digester_finish(digester *state, uint8_t digest[GPU_DIGEST_BYTES]);

void digest_bytes(sha256_engine *engine, uint8_t digest[GPU_DIGEST_BYTES], const void *data,
                  size_t size);

#endif
