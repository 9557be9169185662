/* Digests and an AES generator, whose bytes are the same on every device and on the host.
 * docs/exact.md defines them. Each `_reference` is plain C, and needs no device. */
#ifndef TANDEM_EXACT_H
#define TANDEM_EXACT_H

#include <tandem/buffer.h>

#define GPU_DIGEST_BYTES 32
#define GPU_LEAF_BYTES 1024
#define GPU_AES_BYTES 16

/* The fingerprint of `size` bytes at any offset: SHA-256 over their length and the SHA-256 of each
 * leaf of GPU_LEAF_BYTES. The device hashes the leaves, so only a 32nd of the size crosses the bus.
 *
 * It waits for the stream, as gpu_buffer_read() does. GPU_ERR_STATE while recording. */
GPU_API gpu_status gpu_digest(gpu_stream *stream, uint8_t digest[GPU_DIGEST_BYTES],
                              gpu_location data, size_t size);

/* The same in two halves, of which the first only queues work and so can be recorded. It writes
 * GPU_DIGEST_BYTES for each leaf to `leaves`, whose offset is a multiple of 16. Those may be in
 * pinned memory, for gpu_digest_root() to read once the work is done. Both take the data's size. */
GPU_API gpu_status gpu_digest_leaves(gpu_stream *stream, gpu_location leaves, gpu_location data,
                                     size_t size);
GPU_API gpu_status gpu_digest_root(uint8_t digest[GPU_DIGEST_BYTES], const void *leaves,
                                   size_t size);

GPU_API gpu_status gpu_digest_reference(uint8_t digest[GPU_DIGEST_BYTES], const void *data,
                                        size_t size);

/* Queues out = AES128(key, block) XOR block, for each block of GPU_AES_BYTES in `data`: the
 * Matyas-Meyer-Oseas generator. `out` may be `data` itself, and overlaps nothing otherwise. A key
 * of GPU_AES_BYTES serves every block, and one of `size` bytes gives each block its own. Any
 * offsets work, and multiples of 16 are the fastest.
 *
 * NOT CONSTANT-TIME: both versions look up tables by bytes of the key and the data.
 *
 * Errors: GPU_ERR_INVALID for any other `key_size`, or a `size` of no block or part of one. */
GPU_API gpu_status gpu_aes128_mmo(gpu_stream *stream, gpu_location out, gpu_location data,
                                  size_t size, gpu_location key, size_t key_size);

GPU_API gpu_status gpu_aes128_mmo_reference(void *out, const void *data, size_t size,
                                            const void *key, size_t key_size);

#endif
