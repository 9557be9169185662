#include "kernel/builtin.h"

#include <stdlib.h>
#include <string.h>

typedef struct kernel_variant {
    struct kernel_variant *next;
    gpu_kernel *kernel;
    variant_key key; /* It points into `stored`. */
    char stored[];
} kernel_variant;

static uint64_t mix(uint64_t hash, const char *data, size_t size)
{
    for (uint64_t word; size >= sizeof word; data += sizeof word, size -= sizeof word) {
        memcpy(&word, data, sizeof word);
        hash = ((hash << 23 | hash >> 41) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return hash;
}

static kernel_variant **bucket_of(gpu_device *device, const variant_key *key)
{
    uint64_t hash = mix(0, key->data, key->size);
    for (size_t i = 0; i < COUNT_OF(key->texts); i++)
        hash = mix(hash, key->texts[i], strlen(key->texts[i]));
    return &device->variants[(hash >> 32) % COUNT_OF(device->variants)];
}

static bool keys_equal(const variant_key *a, const variant_key *b)
{
    return a->size == b->size && memcmp(a->data, b->data, a->size) == 0 &&
           strcmp(a->texts[0], b->texts[0]) == 0 && strcmp(a->texts[1], b->texts[1]) == 0;
}

gpu_kernel *variant_find(gpu_device *device, const variant_key *key)
{
    kernel_variant **bucket = bucket_of(device, key);
    os_lock(&device->variants_lock);
    const kernel_variant *variant = *bucket;
    while (variant && !keys_equal(&variant->key, key))
        variant = variant->next;
    os_unlock(&device->variants_lock);
    return variant ? variant->kernel : NULL;
}

/* Compiles outside the lock, so as not to stall other threads' launches. Two threads may thus add
 * the same variant, which is harmless. */
gpu_status variant_add(gpu_device *device, const variant_key *key, const gpu_kernel_params *params,
                       kernel_origin origin, gpu_kernel **out)
{
    GPU_TRY(kernel_create_generated(device, params, origin, out));
    size_t first = strlen(key->texts[0]) + 1, second = strlen(key->texts[1]) + 1;
    kernel_variant *variant = malloc(sizeof *variant + key->size + first + second);
    if (!variant) {
        gpu_kernel_destroy(*out);
        return fail_host_memory();
    }
    object_give_to_device(&(*out)->object);
    variant->kernel = *out;
    variant->key.size = key->size;
    variant->key.data = memcpy(variant->stored, key->data, key->size);
    variant->key.texts[0] = memcpy(variant->stored + key->size, key->texts[0], first);
    variant->key.texts[1] = memcpy(variant->stored + key->size + first, key->texts[1], second);

    kernel_variant **bucket = bucket_of(device, key);
    os_lock(&device->variants_lock);
    variant->next = *bucket;
    *bucket = variant;
    os_unlock(&device->variants_lock);
    return GPU_OK;
}

gpu_status builtin_variant(gpu_device *device, const builtin_kernel *builtin, const char *defines,
                           uint32_t threads, gpu_kernel **out)
{
    const uintptr_t identity[] = {(uintptr_t)builtin, threads};
    const variant_key key = {identity, sizeof identity, {defines, ""}};
    *out = variant_find(device, &key);
    if (*out)
        return GPU_OK;
    gpu_kernel_params params =
        GPU_KERNEL_PARAMS(.name = builtin->name, .source = builtin->source,
                          .fields = builtin->fields, .defines = defines, .group_size = {threads});
    return variant_add(device, &key, &params, BY_LIBRARY, out);
}

gpu_status builtin_launch(gpu_stream *stream, const builtin_kernel *builtin, const char *defines,
                          const gpu_launch *launch)
{
    gpu_kernel *kernel;
    GPU_TRY(
        builtin_variant(stream->object.device, builtin, defines, BUILTIN_GROUP_THREADS, &kernel));
    return gpu_kernel_launch(stream, kernel, launch);
}

void builtin_release_variants(gpu_device *device)
{
    for (size_t i = 0; i < COUNT_OF(device->variants); i++) {
        while (device->variants[i]) {
            kernel_variant *variant = device->variants[i];
            device->variants[i] = variant->next;
            gpu_kernel_destroy(variant->kernel);
            free(variant);
        }
    }
}
