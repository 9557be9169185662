/* The digest and the AES generator, beside their references. tests/python holds both to hashlib and
 * OpenSSL. */
#include "harness.h"

#include "exact/digest.h"

#define GUARD_BYTES 64

static void pose_as_weak(void)
{
    set_variable("TANDEM_LIMITS", WEAK_DEVICE_LIMITS);
    reopen_device();
}

static void the_hosts_engines_agree(size_t row)
{
    skip_unless(sha256_fastest() != sha256_plain, "a processor with SHA instructions");
    const char *data = random_bytes(3000);
    for (size_t size = 0; size < 2200; size++) {
        uint8_t plain[GPU_DIGEST_BYTES], fast[GPU_DIGEST_BYTES];
        digest_bytes(sha256_plain, plain, data + size % 7, size);
        digest_bytes(sha256_fastest(), fast, data + size % 7, size);
        CHECK(memcmp(plain, fast, sizeof plain) == 0, "they differ on %zu bytes", size);
    }
}

static const struct {
    size_t size, offset;
    bool pinned, on_weak_device;
} digests[] = {
    {0, 16}, {1, 3}, {5000, 16, .pinned = true}, {MIB + 59, 1}, {3 * MIB, .on_weak_device = true},
};

static void digests_whole_and_in_halves(size_t row)
{
    if (digests[row].on_weak_device)
        pose_as_weak();
    size_t size = digests[row].size, offset = digests[row].offset, hashed = leaves_size(size);
    const char *values = random_bytes(size);
    gpu_location data = {
        digests[row].pinned ? new_pinned(offset + size) : new_buffer(offset + size, NULL), offset};
    gpu_location leaves = {new_pinned(hashed + 2 * GUARD_BYTES), GUARD_BYTES};
    gpu_graph *graph;
    OK(gpu_graph_begin(stream));
    OK(gpu_digest_leaves(stream, leaves, data, size));
    OK(gpu_graph_end(stream, &graph));
    own(OWNED_GRAPH, graph);

    const char *guard = random_bytes(GUARD_BYTES);
    char *host = memcpy(gpu_buffer_host(leaves.buffer), guard, GUARD_BYTES);
    memcpy(host + GUARD_BYTES + hashed, guard, GUARD_BYTES);
    OK(gpu_buffer_write(stream, data.buffer, offset, values, size));
    OK(gpu_graph_launch(stream, graph));
    uint8_t wanted[GPU_DIGEST_BYTES], whole[GPU_DIGEST_BYTES], halves[GPU_DIGEST_BYTES];
    OK(gpu_digest(stream, whole, data, size));
    OK(gpu_digest_root(halves, host + GUARD_BYTES, size));
    OK(gpu_digest_reference(wanted, values, size));
    assert_memory_equal(whole, wanted, sizeof wanted);
    assert_memory_equal(halves, wanted, sizeof wanted);
    assert_memory_equal(host, guard, GUARD_BYTES);
    assert_memory_equal(host + GUARD_BYTES + hashed, guard, GUARD_BYTES);
}

static void digest_refusals(size_t row)
{
    gpu_location data = {new_zeros(2048)}, leaves = {new_zeros(80)};
    uint8_t digest[GPU_DIGEST_BYTES];
    REFUSED(gpu_digest(stream, digest, data, 2049), GPU_ERR_RANGE, "holds 2048");
    REFUSED(gpu_digest(stream, digest, location_plus(data, 2), SIZE_MAX), GPU_ERR_RANGE, "data");
    REFUSED(gpu_digest(stream, digest, (gpu_location){0}, 1), GPU_ERR_INVALID, "NULL");
    REFUSED(gpu_digest(stream, NULL, data, 1), GPU_ERR_INVALID, "digest is NULL");
    REFUSED(gpu_digest_leaves(stream, location_plus(leaves, 32), data, 1025), GPU_ERR_RANGE,
            "leaves");
    REFUSED(gpu_digest_leaves(stream, location_plus(leaves, 4), data, 1025), GPU_ERR_MISALIGNED,
            "16");
    REFUSED(gpu_digest_leaves(stream, data, data, 1025), GPU_ERR_INVALID, "overlaps");
    REFUSED(gpu_digest_root(digest, NULL, 1), GPU_ERR_INVALID, "leaves is NULL");
    REFUSED(gpu_digest_reference(digest, NULL, 1), GPU_ERR_INVALID, "data is NULL");
    gpu_stream *dry = new_stream(&(gpu_stream_params)GPU_STREAM_PARAMS(.dry_run = true));
    REFUSED(gpu_digest(dry, digest, data, 1), GPU_ERR_STATE, "dry-run");
}

static const struct {
    size_t blocks, misalignment;
    bool key_each, in_place, on_weak_device;
} generations[] = {
    {1, .in_place = true},
    {9001, .key_each = true, .in_place = true},
    {777, 5},
    {140001, .on_weak_device = true},
};

/* All lies in one buffer of noise, of which only the result may change. */
static void generates_between_guards(size_t row)
{
    if (generations[row].on_weak_device)
        pose_as_weak();
    size_t size = generations[row].blocks * GPU_AES_BYTES;
    size_t key_size = generations[row].key_each ? size : GPU_AES_BYTES;
    size_t step = size + GUARD_BYTES + generations[row].misalignment;
    size_t data = GUARD_BYTES, key = data + step,
           out = generations[row].in_place ? data : key + step;
    char *host = random_bytes(3 * step + GUARD_BYTES);
    gpu_buffer *all = new_buffer(3 * step + GUARD_BYTES, host);
    OK(gpu_aes128_mmo(stream, (gpu_location){all, out}, (gpu_location){all, data}, size,
                      (gpu_location){all, key}, key_size));
    OK(gpu_aes128_mmo_reference(host + out, host + data, size, host + key, key_size));
    CHECK(memcmp(read_all(stream, all), host, gpu_buffer_size(all)) == 0, "the bytes differ");
}

static void aes_refusals(size_t row)
{
    static const struct {
        size_t out, data, size, key, key_size;
        const char *words;
    } cases[] = {
        {0, 0, 0, 128, 16, "the data has 0 bytes"},  {0, 0, 24, 128, 16, "the data has 24 bytes"},
        {0, 0, 48, 128, 32, "the key has 32 bytes"}, {0, 0, 16, 128, 0, "the key has 0 bytes"},
        {16, 0, 32, 128, 16, "overlaps data"},       {0, 31, 32, 128, 16, "overlaps data"},
        {0, 0, 32, 0, 32, "overlaps key"},           {64, 0, 32, 49, 16, "overlaps key"},
    };
    char *host = new_memory(256);
    gpu_location all = {new_zeros(256)};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        REFUSED(gpu_aes128_mmo(stream, location_plus(all, cases[i].out),
                               location_plus(all, cases[i].data), cases[i].size,
                               location_plus(all, cases[i].key), cases[i].key_size),
                GPU_ERR_INVALID, cases[i].words);
        REFUSED(gpu_aes128_mmo_reference(host + cases[i].out, host + cases[i].data, cases[i].size,
                                         host + cases[i].key, cases[i].key_size),
                GPU_ERR_INVALID, cases[i].words);
    }
    REFUSED(gpu_aes128_mmo(stream, all, all, 16, location_plus(all, 241), 16), GPU_ERR_RANGE,
            "key");
    check_words(stream, all.buffer, 0);
}

const test_case exact_tests[] = {
    TEST(the_hosts_engines_agree, 0, NO_DEVICE),
    TEST(digests_whole_and_in_halves, COUNT_OF(digests)),
    TEST(digest_refusals, 0),
    TEST(generates_between_guards, COUNT_OF(generations)),
    TEST(aes_refusals, 0),
    {0},
};
