#include "exact/digest.h"

#include "core/error.h"

#include <string.h>

void root_start(sha256 *root, sha256_engine *engine, uint64_t size)
{
    sha256_start(root, engine);
    sha256_add(root, &size, sizeof size);
}

void hash_leaves(sha256_engine *engine, uint8_t *leaves, const void *data, size_t size)
{
    for (size_t at = 0; at < size; at += GPU_LEAF_BYTES, leaves += GPU_DIGEST_BYTES) {
        sha256 hash;
        sha256_start(&hash, engine);
        sha256_add(&hash, (const char *)data + at, MIN(size - at, GPU_LEAF_BYTES));
        sha256_finish(&hash, leaves);
    }
}

void digester_start(digester *state, sha256_engine *engine, uint64_t size)
{
    root_start(&state->root, engine, size);
    state->held = 0;
}

static void close_leaf(digester *state)
{
    uint8_t hash[GPU_DIGEST_BYTES];
    hash_leaves(state->root.engine, hash, state->leaf, state->held);
    sha256_add(&state->root, hash, leaves_size(state->held));
    state->held = 0;
}

void digester_add(digester *state, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t taken = MIN(size - done, GPU_LEAF_BYTES - state->held);
        memcpy(state->leaf + state->held, (const char *)data + done, taken);
        state->held += taken;
        done += taken;
        if (state->held == GPU_LEAF_BYTES)
            close_leaf(state);
    }
}

void digester_finish(digester *state, uint8_t digest[GPU_DIGEST_BYTES])
{
    close_leaf(state);
    sha256_finish(&state->root, digest);
}

void digest_bytes(sha256_engine *engine, uint8_t digest[GPU_DIGEST_BYTES], const void *data,
                  size_t size)
{
    digester state;
    digester_start(&state, engine, size);
    digester_add(&state, data, size);
    digester_finish(&state, digest);
}

gpu_status gpu_digest_reference(uint8_t digest[GPU_DIGEST_BYTES], const void *data, size_t size)
{
    REQUIRE(digest);
    if (size)
        REQUIRE(data);
    digest_bytes(sha256_plain, digest, data, size);
    return GPU_OK;
}

gpu_status gpu_digest_root(uint8_t digest[GPU_DIGEST_BYTES], const void *leaves, size_t size)
{
    REQUIRE(digest);
    if (size)
        REQUIRE(leaves);
    sha256 root;
    root_start(&root, sha256_fastest(), size);
    sha256_add(&root, leaves, leaves_size(size));
    sha256_finish(&root, digest);
    return GPU_OK;
}
