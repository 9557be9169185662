/* The library's own files: cache entries, tuning and cases. Each starts as a good one, and its
 * checksum is mostly made to fit the edits, so that they reach what lies behind it. */
#include "fuzz.h"

#include "exact/evidence.h"
#include "fft/tuning_file.h"
#include "kernel/cache.h"

static bool same_bytes(const bytes *a, const bytes *b)
{
    return a->size == b->size && (!a->size || memcmp(a->data, b->data, a->size) == 0);
}

static void note_entry(void *path, const os_file *file)
{
    if (strstr(file->name, ".tandem"))
        *(const char **)path = path_of(file->name);
}

void fuzz_cache(void)
{
    static const char *const words[] = {"a", "12345678", "\n", NULL};
    bytes *key = new_bytes(), *value = new_bytes(), *loaded = new_bytes();
    draw_words(key, words);
    draw_words(value, words);
    MUST(gpu_cache_clear());
    cache_store(key, value->data, value->size);
    const char *path = NULL;
    os_list_files(path_of("."), note_entry, &path);
    CHECK(path, "nothing was stored");
    bytes *good = read_file(path), *file = read_file(path);
    draw_edits(file);
    write_file(path, file);
    if (cache_load(key, loaded))
        CHECK(same_bytes(loaded, value) && !loaded->data[loaded->size], "the cache lied");
    else
        CHECK(!same_bytes(file, good), "a good entry was missed");
}

#define TUNED_PROBLEM "auto both dft:4096 side c64 4096:1 side c64 4096:1 norm 0"

static void draw_choices(bytes *text)
{
    static const char *const words[] = {
        "native ",   "vendor ",     " points=",   " tile=",  " fill=",
        " run=",     " exchange=",  " twiddles=", " prime=", " wide=",
        " staging=", " registers=", "\t",         "\n",      NULL};
    for (unsigned left = draw_below(4); left; left--) {
        if (rarely())
            bytes_print(text, "%*d", (int)draw_below(2100), (int)draw_below(4));
        else
            bytes_add_text(text, TUNED_PROBLEM);
        bytes_add_text(text, "\tnative native");
        draw_words(text, words);
        bytes_add_text(text, "\n");
    }
}

static bytes *export_tuning(gpu_device *device)
{
    MUST(fft_tuning_export(device, path_of("exported")));
    return read_file(path_of("exported"));
}

/* The cache's checksum is right, and what it covers may be anything. */
static void stock_shelf(const gpu_device *device)
{
    bytes *key = new_bytes(), *lines = new_bytes();
    tuning_add_header(key, &device->info);
    bytes_print(key, "shelf %u of 64", draw_below(64));
    draw_choices(lines);
    draw_edits(lines);
    cache_store(key, lines->data, lines->size);
}

void fuzz_tuning(void)
{
    MUST(gpu_cache_clear());
    gpu_device *device = draw_device();
    if (rarely())
        stock_shelf(device);
    bytes *file = new_bytes(), *before = export_tuning(device);
    tuning_add_header(file, &device->info);
    draw_choices(file);
    draw_edits(file);
    bytes_print(file, "crc32 %08" PRIx32 "\n", tuning_crc32(file->data, file->size));
    draw_edits(file);
    trace("%s", file->data);
    write_file(path_of("tuning"), file);
    size_t count = 1;
    if (TRY(fft_tuning_import(device, path_of("tuning"), &count)) != GPU_OK) {
        CHECK(!count && same_bytes(export_tuning(device), before), "a refused file left a trace");
        return;
    }
    bytes *after = export_tuning(device);
    MUST(fft_tuning_import(device, path_of("exported"), NULL));
    CHECK(same_bytes(export_tuning(device), after), "an export does not import as itself");
    fft_plan *plan;
    CHECK(!count || MADE(plan, object_release,
                         fft_plan_create(
                             device, &(fft_params)FFT_PARAMS(.rank = 1, .shape = {4096}), &plan)),
          "a choice made a problem fail");
}

static void destroy_evidence(void *evidence)
{
    gpu_evidence_destroy(evidence);
}

static void close_case(void *stored)
{
    gpu_case_close(stored);
}

static bytes *draw_case(const char *path)
{
    gpu_evidence_params params = GPU_EVIDENCE_PARAMS();
    params.entities = 1 + draw_below(3);
    params.windows = 1 + draw_below(24);
    params.level_baseline = (int32_t)draw_seldom();
    params.fault_baseline = (int32_t)draw_seldom();
    params.alpha = (int32_t)draw_seldom();
    uint32_t rules[2][sizeof(gpu_evidence_rule) / sizeof(uint32_t)];
    if (rarely()) {
        for (size_t i = 0; i < COUNT_OF(rules) * COUNT_OF(*rules); i++)
            rules[i % 2][i / 2] = (uint32_t)draw_length();
        params.rules = memcpy(new_memory(sizeof rules), rules, sizeof rules);
        params.rule_count = draw_below(3);
    }
    size_t count = (size_t)(params.entities * params.windows);
    gpu_evidence_cell *cells = new_memory(count * sizeof *cells);
    for (unsigned left = draw_below(12); left; left--) {
        gpu_evidence_cell *cell = &cells[draw_below((unsigned)count)];
        cell->level = (int32_t)draw_bytes(4);
        cell->fault_rate = (int32_t)draw_length();
    }
    gpu_evidence *evidence;
    if (!MADE(evidence, destroy_evidence, gpu_evidence_reference(&params, cells, &evidence)))
        return NULL;
    MUST(gpu_case_save(path, evidence, cells));
    return read_file(path);
}

static void reseal(bytes *file)
{
    static const stage_id stored[] = {STAGE_CONTRACT, STAGE_INPUT, STAGE_CANDIDATES,
                                      STAGE_VERDICTS};
    uint64_t at = strlen("GPUCASE1"), length;
    if (file->size < sizeof(seal))
        return;
    seal *digests = (seal *)(file->data + file->size - sizeof(seal));
    for (size_t i = 0; i < COUNT_OF(stored) && at + sizeof length <= file->size; i++) {
        memcpy(&length, file->data + at, sizeof length);
        at += sizeof length;
        length = MIN(length, file->size - at);
        digest_bytes(sha256_fastest(), digests->stages[stored[i]], file->data + at, length);
        at += length;
    }
    if (!rarely())
        chain_digests(sha256_fastest(), digests, digests->chain);
}

void fuzz_case(void)
{
    const char *path = path_of("case");
    bytes *file = draw_case(path);
    if (!file)
        return;
    const bytes *good = read_file(path);
    draw_edits(file);
    if (!rarely())
        reseal(file);
    draw_edits(file);
    write_file(path, file);
    gpu_case *stored;
    gpu_evidence *evidence;
    if (!MADE(stored, close_case, gpu_case_open(path, &stored)) ||
        !MADE(evidence, destroy_evidence, gpu_case_replay(NULL, stored, &evidence, NULL))) {
        CHECK(!same_bytes(file, good), "a good case was refused");
        return;
    }
    gpu_case_info info = GPU_CASE_INFO();
    MUST(gpu_case_get_info(stored, &info));
    MUST(gpu_case_save(path, evidence, info.cells));
    CHECK(same_bytes(read_file(path), file), "a case passed that is not what its replay makes");
}
