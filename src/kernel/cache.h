/* The disk cache: a map from bytes to bytes that may forget anything, but never lies. */
#ifndef TANDEM_KERNEL_CACHE_H
#define TANDEM_KERNEL_CACHE_H

#include "core/bytes.h"

/* The key must hold all that the value depends on. `value` starts empty. */
bool cache_load(const bytes *key, bytes *value);
void cache_store(const bytes *key, const void *value, size_t size);

/* Drops abandoned writes, then the entries unused for longest, until the rest fit `limit` bytes. */
void cache_prune(uint64_t limit);

#endif
