/* Case files: whatever is done to one, it is refused or its replay is true. */
#include "cache_folder.h"
#include "evidence_cases.h"

#include "exact/evidence.h"

#include <limits.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define SIGNATURE_BYTES 8
#define LENGTH_BYTES 8
#define SPARE_BYTES 256
#define FUZZ_ROUNDS 4000

static const stage_id stored_stages[] = {STAGE_CONTRACT, STAGE_INPUT, STAGE_CANDIDATES,
                                         STAGE_VERDICTS};

/* A good case, with room to grow, and the file in which its variations are tried. */
typedef struct specimen {
    const char *folder, *path;
    const gpu_evidence *evidence;
    const gpu_evidence_cell *cells;
    uint8_t *data;
    size_t size;
    size_t starts[COUNT_OF(stored_stages) + 1]; /* Of each stage's length, and of the seal. */
} specimen;

static specimen new_specimen(int64_t entities, int64_t windows)
{
    const gpu_evidence_params params =
        GPU_EVIDENCE_PARAMS(.entities = entities, .windows = windows);
    specimen made = {
        .folder = use_empty_cache(), .cells = random_cells(&params), .starts = {SIGNATURE_BYTES}};
    made.path = path_in(made.folder, "case");
    made.evidence = by_reference(&params, made.cells);
    OK(gpu_case_save(made.path, made.evidence, made.cells));
    const void *saved = own(OWNED_MEMORY, os_file_read(made.path, GIB, &made.size));
    made.data = memcpy(new_memory(made.size + SPARE_BYTES), saved, made.size);
    for (size_t i = 0; i < COUNT_OF(stored_stages); i++)
        made.starts[i + 1] =
            made.starts[i] + LENGTH_BYTES +
            stage_size(made.evidence->terms, stored_stages[i], made.evidence->count);
    return made;
}

/* On the reference. A replay that passes must make the very bytes that it read. */
static gpu_status try_bytes(const specimen *of, const uint8_t *data, size_t size, int *stage)
{
    /* Replacing a file would wait for the disk. */
    os_file_remove(of->path);
    CHECK(os_file_replace(of->path, &(os_bytes){data, size}, 1), "cannot write %s", of->path);
    gpu_case *stored;
    gpu_evidence *evidence = NULL;
    gpu_status status = gpu_case_open(of->path, &stored);
    status = status == GPU_OK ? gpu_case_replay(NULL, stored, &evidence, stage) : status;
    CHECK(!evidence == (status != GPU_OK), "%s came with the wrong evidence",
          gpu_status_name(status));
    if (evidence) {
        gpu_case_info info = GPU_CASE_INFO();
        size_t size_again;
        OK(gpu_case_get_info(stored, &info));
        OK(gpu_case_save(of->path, evidence, info.cells));
        const void *again = own(OWNED_MEMORY, os_file_read(of->path, GIB, &size_again));
        CHECK(size_again == size && memcmp(again, data, size) == 0, "a different case passed");
    }
    gpu_evidence_destroy(evidence);
    gpu_case_close(stored);
    return status;
}

static void every_cut_and_addition_is_refused(size_t row)
{
    specimen good = new_specimen(2, 30);
    OK(try_bytes(&good, good.data, good.size, NULL));
    for (size_t size = 0; size < good.size + SPARE_BYTES; size++)
        if (size != good.size)
            REFUSED(try_bytes(&good, good.data, size, NULL), GPU_ERR_INVALID,
                    size < good.size ? "cut short" : "trailing bytes");
}

/* The stage whose bytes or digest these are; 0 for the signature and the lengths. */
static int stage_at(const specimen *of, size_t at)
{
    size_t seal_start = of->starts[COUNT_OF(stored_stages)];
    for (size_t i = 0; i < COUNT_OF(stored_stages); i++)
        if (at >= of->starts[i] + LENGTH_BYTES && at < of->starts[i + 1])
            return (int)stored_stages[i] + 1;
    return at >= seal_start ? 1 + (int)((at - seal_start) / GPU_DIGEST_BYTES) : 0;
}

static void every_altered_byte_is_blamed_on_its_stage(size_t row)
{
    specimen good = new_specimen(2, 30);
    assert_true(good.evidence->count > 0);
    for (size_t at = 0; at < good.size; at++) {
        uint8_t bit = (uint8_t)(1 << random_below(8));
        int wanted = stage_at(&good, at);
        good.data[at] ^= bit;
        gpu_status status = try_bytes(&good, good.data, good.size, NULL);
        good.data[at] ^= bit;
        char words[24] = "H8";
        if (wanted <= GPU_EVIDENCE_STAGES)
            snprintf(words, sizeof words, "stage %d", wanted);
        CHECK(status != GPU_OK, "byte %zu may be anything", at);
        /* Other sizes in the contract make the input's length the wrong one. */
        if (wanted && status != GPU_ERR_INVALID)
            REFUSED(status, GPU_ERR_MISMATCH, words);
        CHECK(wanted <= 1 || status == GPU_ERR_MISMATCH, "byte %zu: %s", at, gpu_last_error());
    }
}

static void the_first_of_two_alterations_is_named(size_t row)
{
    specimen good = new_specimen(2, 30);
    size_t seal_start = good.starts[COUNT_OF(stored_stages)];
    good.data[seal_start - 1] ^= 1;
    good.data[seal_start + STAGE_SIGN * GPU_DIGEST_BYTES] ^= 1;
    REFUSED(try_bytes(&good, good.data, good.size, NULL), GPU_ERR_MISMATCH, "stage 4");
}

static void a_large_case_is_refused_without_a_replay(size_t row)
{
    specimen good = new_specimen(2, 70000);
    good.data[good.starts[COUNT_OF(stored_stages)] + STAGE_SIGN * GPU_DIGEST_BYTES] ^= 1;
    REFUSED(try_bytes(&good, good.data, good.size, NULL), GPU_ERR_MISMATCH, "H8");
}

static void mutate(const specimen *of, uint8_t *data, size_t *size)
{
    static const uint64_t edges[] = {0,
                                     1,
                                     2,
                                     8,
                                     28,
                                     44,
                                     4096,
                                     4097,
                                     65536,
                                     65537,
                                     1 << 24,
                                     (1 << 24) + 1,
                                     INT32_MAX,
                                     UINT32_MAX,
                                     UINT64_C(1) << 32,
                                     INT64_MAX,
                                     UINT64_MAX - 7,
                                     UINT64_MAX};
    /* Most go to the lengths and the contract's head, which the reader acts on. */
    size_t at = ONE_IN(3)   ? ANY_OF(of->starts)
                : ONE_IN(2) ? of->starts[0] + 4 * random_below(9)
                            : random_below(of->size);
    size_t span = 4 * random_below(12);
    uint64_t word;
    memcpy(&word, data + at, sizeof word);
    switch (random_below(6)) {
    case 0:
        word ^= UINT64_C(1) << random_below(64);
        break;
    case 1:
        word = ANY_OF(edges);
        break;
    case 2:
        word = word >> 32 << 32 | (uint32_t)ANY_OF(edges);
        break;
    case 3:
        word = word >> 32 | word << 32;
        break;
    case 4:
        word += span;
        memmove(data + at + span, data + at, of->size - at);
        *size += span;
        break;
    default:
        word -= span;
        memmove(data + at, data + at + span, of->size - at);
        *size -= span;
    }
    memcpy(data + at, &word, sizeof word);
}

/* Mends the digests as a forger would, so that the mutation reaches the replay. */
static void reseal(uint8_t *data, size_t size)
{
    seal *digests = (seal *)(data + size - sizeof(seal));
    uint64_t at = SIGNATURE_BYTES, length;
    for (size_t i = 0; i < COUNT_OF(stored_stages) && at + LENGTH_BYTES <= size;
         i++, at += length) {
        memcpy(&length, data + at, sizeof length);
        at += LENGTH_BYTES;
        if (length > size - at)
            return;
        digest_bytes(sha256_fastest(), digests->stages[stored_stages[i]], data + at, length);
    }
    if (!ONE_IN(4))
        chain_digests(sha256_fastest(), digests, digests->chain);
}

static void survives_fuzzing(size_t row)
{
    seed_random(row);
    int64_t entities = 1 + (int64_t)random_below(6);
    const specimen good = new_specimen(entities, 1 + (int64_t)random_below(60));
    uint8_t *data = new_memory(good.size + SPARE_BYTES);
    int malformed = 0, replayed = 0;
    for (int round = 0; round < FUZZ_ROUNDS; round++) {
        size_t size = good.size;
        memcpy(data, good.data, size + SPARE_BYTES);
        for (uint64_t left = 1 + random_below(3); left; left--)
            mutate(&good, data, &size);
        if (!ONE_IN(4))
            reseal(data, size);
        if (size == good.size && memcmp(data, good.data, size) == 0)
            continue;
        int stage = 0;
        gpu_status status = try_bytes(&good, data, size, &stage);
        CHECK(status == GPU_OK || status == GPU_ERR_INVALID || status == GPU_ERR_MISMATCH ||
                  status == GPU_ERR_UNSUPPORTED,
              "round %d: %s", round, gpu_last_error());
        malformed += status == GPU_ERR_INVALID;
        replayed += stage > 0;
    }
    CHECK(MIN(malformed, replayed) > FUZZ_ROUNDS / 40, "%d were malformed and %d replayed",
          malformed, replayed);
}

static void survives_long_fuzzing(size_t row)
{
    survives_fuzzing(100 + row);
}

static void refuses_what_is_no_case(size_t row)
{
    specimen good = new_specimen(1, 1);
    const char *fifo = path_in(good.folder, "fifo");
    assert_int_equal(mkfifo(fifo, 0600), 0);
    gpu_case *none;
    gpu_status opened = gpu_case_open(fifo, &none),
               saved = gpu_case_save(fifo, good.evidence, good.cells);
    unlink(fifo);
    assert_true(opened == GPU_ERR_IO && saved == GPU_ERR_IO);
    REFUSED(gpu_case_open(good.folder, &none), GPU_ERR_IO, "not a regular file");
    REFUSED(gpu_case_open(fifo, &none), GPU_ERR_IO, "No such file");
    good.data[SIGNATURE_BYTES - 1] = '2';
    REFUSED(try_bytes(&good, good.data, good.size, NULL), GPU_ERR_UNSUPPORTED, "version 2");
    REFUSED(try_bytes(&good, (const uint8_t *)"PK", 2, NULL), GPU_ERR_INVALID, "not a case file");
}

static void count_file(void *count, const os_file *file)
{
    ++*(int *)count;
}

static void a_failed_save_keeps_the_old_file(size_t row)
{
    specimen old = new_specimen(1, 1), later = new_specimen(2, 300);
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){later.size - 1, before.rlim_max});
    gpu_status status = gpu_case_save(old.path, later.evidence, later.cells);
    setrlimit(RLIMIT_FSIZE, &before);
    REFUSED(status, GPU_ERR_IO, "too large");
    REFUSED(gpu_case_save(old.path, later.evidence, new_memory(later.size)), GPU_ERR_MISMATCH,
            "not those that were measured");
    size_t size;
    int files = 0;
    const void *kept = own(OWNED_MEMORY, os_file_read(old.path, GIB, &size));
    os_list_files(old.folder, count_file, &files);
    assert_true(files == 1 && size == old.size && memcmp(kept, old.data, size) == 0);
}

static void a_save_follows_a_link_and_keeps_the_mode(size_t row)
{
    specimen old = new_specimen(1, 1), later = new_specimen(2, 300);
    const char *link = path_in(old.folder, "link");
    assert_true(chmod(old.path, 0640) == 0 && symlink(old.path, link) == 0);
    gpu_status status = gpu_case_save(link, later.evidence, later.cells);
    unlink(link);
    OK(status);
    struct stat now;
    assert_int_equal(stat(old.path, &now), 0);
    assert_true((now.st_mode & 0777) == 0640 && (size_t)now.st_size == later.size);
}

static void a_save_takes_any_name_but_a_dead_link(size_t row)
{
    specimen good = new_specimen(1, 1);
    char longest[NAME_MAX + 1] = "";
    memset(longest, 'n', NAME_MAX);
    OK(gpu_case_save(path_in(good.folder, longest), good.evidence, good.cells));
    const char *link = path_in(good.folder, "link");
    assert_int_equal(symlink("nothing", link), 0);
    gpu_status status = gpu_case_save(link, good.evidence, good.cells);
    unlink(link);
    REFUSED(status, GPU_ERR_IO, "leads to no file");
}

static void close_case(void *stored)
{
    gpu_case_close(stored);
}

static void replays_on_a_device(size_t row)
{
    specimen good = new_specimen(5, 61);
    gpu_case *stored;
    gpu_evidence *evidence;
    int stage = -1;
    OK(gpu_case_open(good.path, &stored));
    after_test(close_case, stored);
    OK(gpu_case_replay(stream, stored, &evidence, &stage));
    check_same_evidence(own_evidence(evidence), good.evidence);
    assert_int_equal(stage, 0);
    OK(gpu_graph_begin(stream));
    REFUSED(gpu_case_replay(stream, stored, NULL, NULL), GPU_ERR_STATE, "records a graph");
}

const test_case case_file_tests[] = {
    TEST(every_cut_and_addition_is_refused, 0, NO_DEVICE),
    TEST(every_altered_byte_is_blamed_on_its_stage, 0, NO_DEVICE),
    TEST(the_first_of_two_alterations_is_named, 0, NO_DEVICE),
    TEST(a_large_case_is_refused_without_a_replay, 0, NO_DEVICE),
    TEST(survives_fuzzing, 4, NO_DEVICE),
    TEST(survives_long_fuzzing, 250, NO_DEVICE | SLOW),
    TEST(refuses_what_is_no_case, 0, NO_DEVICE),
    TEST(a_failed_save_keeps_the_old_file, 0, NO_DEVICE),
    TEST(a_save_follows_a_link_and_keeps_the_mode, 0, NO_DEVICE),
    TEST(a_save_takes_any_name_but_a_dead_link, 0, NO_DEVICE),
    TEST(replays_on_a_device, 0),
    {0},
};
