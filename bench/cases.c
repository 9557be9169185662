/* The large cases, and choosing among them. */
#include "bench.h"

#include <stdlib.h>
#include <string.h>

#define SUITE (PART_SUITE | PART_PAIR | PART_NATIVE | PART_R2C | PART_C2R)
#define MOST_POINTS (INT64_C(1) << 40)

static const bench_case built_in[] = {
    {{1, {64}}, SUITE},
    {{1, {256}}, SUITE | PART_LENGTHS | PART_CONVOLUTION},
    {{1, {512}}, PART_LENGTHS},
    {{1, {1024}}, SUITE | PART_LENGTHS | PART_CONVOLUTION | PART_PLANNING},
    {{1, {2048}}, PART_LENGTHS},
    {{1, {4096}}, SUITE | PART_LENGTHS | PART_CONVOLUTION},
    {{1, {8192}}, SUITE},
    {{1, {16384}}, SUITE},
    {{1, {32768}}, SUITE},
    {{1, {65536}}, SUITE | PART_CONVOLUTION},
    {{1, {1048576}}, SUITE | PART_PLANNING},
    {{1, {16777216}}, SUITE},
    {{1, {1000}}, SUITE | PART_CONVOLUTION},
    {{1, {2187}}, SUITE},
    {{1, {4913}}, SUITE},
    {{1, {10000}}, SUITE | PART_PLANNING},
    {{1, {1000000}}, SUITE},
    {{1, {17}}, SUITE},
    {{1, {127}}, SUITE | PART_PRIMES},
    {{1, {1009}}, SUITE | PART_PRIMES | PART_PLANNING},
    {{1, {4099}}, SUITE | PART_PRIMES},
    {{1, {10007}}, SUITE | PART_PRIMES | PART_PLANNING},
    {{1, {1000003}}, SUITE | PART_PLANNING},
    {{2, {64, 64}}, SUITE},
    {{2, {128, 128}}, SUITE},
    {{2, {512, 512}}, PART_CONVOLUTION},
    {{2, {1024, 1024}}, SUITE},
    {{2, {4096, 4096}}, SUITE | PART_PLANNING},
    {{2, {1080, 1920}}, SUITE},
    {{2, {1080, 1920}, .real = true}, PART_PLANNING},
    {{3, {32, 32, 32}}, SUITE},
    {{3, {128, 128, 128}}, SUITE},
    {{3, {256, 256, 256}}, SUITE},
    {{3, {512, 512, 512}}, SUITE},
    {{3, {300, 300, 300}}, SUITE | PART_PLANNING},
    {{1, {1024}, true}, SUITE},
    {{1, {4096}, true}, SUITE},
    {{1, {1009}, true}, SUITE},
    {{1, {1048576}, true}, SUITE},
    {{2, {1024, 1024}, true}, SUITE},
    {{3, {256, 256, 256}, true}, SUITE | PART_PLANNING},
};

static bool parse_shape(const char *text, const char *end, test_signal *signal)
{
    static const char *const types[] = {"c64 ", "c128 ", "f32 ", "f64 "};
    *signal = (test_signal){0};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strncmp(text, types[i], strlen(types[i])) == 0) {
            text += strlen(types[i]);
            *signal = (test_signal){.f64 = i & 1, .real = i & 2};
            break;
        }
    }
    for (int64_t points = 1; signal->rank < (int)COUNT_OF(signal->lengths); text++) {
        char *after;
        int64_t length = signal->lengths[signal->rank++] = strtoll(text, &after, 10);
        if (length < 2 || length > MOST_POINTS / points)
            return false;
        points *= length;
        text = after;
        if (*text != 'x')
            return text == end;
    }
    return false;
}

size_t parse_shapes(const char *list, const char *option, test_signal signals[MAX_CASES])
{
    size_t count = 0;
    for (const char *item = list; *item || !count; item += strspn(item, ", ")) {
        size_t length = strcspn(item, ",");
        if (count == MAX_CASES)
            fail_usage("%s takes at most %d shapes", option, MAX_CASES);
        if (!parse_shape(item, item + length, &signals[count++]))
            fail_usage("%s: \"%.*s\" is not like \"c64 100x200\", with one to three lengths of 2 "
                       "or more",
                       option, (int)length, item);
        item += length;
    }
    return count;
}

void fill_data(test_signal *signal, size_t data_bytes)
{
    signal->padded = signal->real;
    signal->batch = 1;
    signal->batch = (int64_t)(data_bytes / signal_bytes(signal));
}

/* An item of the filter is a whole name, a type or a shape. */
static bool filter_takes(const char *filter, const test_signal *signal)
{
    char name[SIGNAL_NAME_CAPACITY];
    signal_name(signal, name);
    const char *shape = strchr(name, ' ') + 1;
    for (const char *item = filter; *item; item += *item == ',') {
        size_t length = strcspn(item, ",");
        if ((strncmp(item, name, length) == 0 && (!name[length] || name[length] == ' ')) ||
            (strncmp(item, shape, length) == 0 && !shape[length]))
            return true;
        item += length;
    }
    return false;
}

static size_t gather_cases(const bench_settings *settings, unsigned parts,
                           bench_case cases[MAX_CASES])
{
    if (!settings->shapes && parts == PART_RANDOM) {
        for (uint32_t i = 0; i < MAX_CASES; i++)
            cases[i] = (bench_case){random_signal(settings->seed, i), PART_RANDOM};
        return MAX_CASES;
    }
    if (!settings->shapes) {
        memcpy(cases, built_in, sizeof built_in);
        /* A filter may name any of the suite's cases for planning. */
        for (size_t i = 0; settings->filter && i < COUNT_OF(built_in); i++)
            cases[i].parts |= cases[i].parts & PART_SUITE ? PART_PLANNING : 0;
        return COUNT_OF(built_in);
    }
    test_signal signals[MAX_CASES];
    size_t count = parse_shapes(settings->shapes, "--shapes", signals);
    for (size_t i = 0; i < count; i++) {
        unsigned shown = signals[i].real  ? PART_R2C | PART_C2R
                         : signals[i].f64 ? SUITE
                                          : SUITE | PART_CONVOLUTION;
        cases[i] = (bench_case){signals[i], shown | PART_PLANNING};
    }
    return count;
}

size_t list_cases(const bench *run, unsigned parts, bool real, bench_case cases[MAX_CASES])
{
    const bench_settings *settings = run->settings;
    bench_case all[MAX_CASES];
    size_t total = gather_cases(settings, parts, all), count = 0;
    int precisions = info_of(run->device).capabilities & GPU_CAP_F64 ? 2 : 1;
    for (int f64 = 0; f64 < precisions; f64++) {
        for (size_t i = 0; i < total; i++) {
            bench_case next = {all[i].signal, all[i].parts & parts};
            next.signal.real |= real;
            if (!next.signal.batch)
                fill_data(&next.signal, settings->data_bytes);
            if (next.parts && next.signal.f64 == f64 && next.signal.batch &&
                signal_bytes(&next.signal) <= settings->data_bytes &&
                (!settings->filter || filter_takes(settings->filter, &all[i].signal) ||
                 filter_takes(settings->filter, &next.signal)))
                cases[count++] = next;
        }
    }
    return count;
}
