/* The parts of `tandem bench`. docs/performance.md describes the method. */
#ifndef TANDEM_BENCH_BENCH_H
#define TANDEM_BENCH_BENCH_H

#include "oracle.h"
#include "report.h"
#include "summary.h"

#define MAX_ROUNDS 99
#define MAX_CASES 100

typedef enum bench_part {
    PART_SUITE = 1 << 0,
    PART_PAIR = 1 << 1,
    PART_NATIVE = 1 << 2,
    PART_PRIMES = 1 << 3,
    PART_LENGTHS = 1 << 4,
    PART_R2C = 1 << 5,
    PART_C2R = 1 << 6,
    PART_CONVOLUTION = 1 << 7,
    PART_RANDOM = 1 << 8,
    PART_LATENCY = 1 << 9,
    PART_PLANNING = 1 << 10,
    PART_PIPELINE = 1 << 11,
    PART_SHARING = 1 << 12,
} bench_part;

typedef struct bench_settings {
    size_t data_bytes;
    int rounds;
    unsigned parts;
    const char *filter; /* NULL for every case. */
    const char *shapes; /* NULL for the built-in cases. */
    const char *engine; /* NULL for the library's default. */
    bool tune;
    uint32_t seed; /* Of the random problems. */
} bench_settings;

/* cuFFT's forward times in the suite, which the run on the same card's Vulkan is set beside. */
typedef struct cufft_times {
    bool is_used;
    uint8_t uuid[16];
    double seconds[MAX_CASES]; /* In the order of the cases; 0 where there is none. */
} cufft_times;

/* The run on one device. */
typedef struct bench {
    gpu_device *device;
    const bench_settings *settings;
    report *out;
    cufft_times *card;
    summary totals;
    int failures; /* Tandem's wrong results and failed plans. */
} bench;

void bench_tables(bench *run);
void bench_latency(bench *run);
void bench_planning(bench *run);
void bench_pipeline(bench *run);
void bench_sharing(bench *run);

/* Prints the seconds that this process takes to plan that shape, then the passes and the engine.
 * With `wait` it prints an empty line, and reads stdin both before planning and after. */
void time_one_plan(gpu_device *device, const bench_settings *settings, const char *shape,
                   bool wait);

typedef struct bench_case {
    test_signal signal;
    unsigned parts; /* Those that show it. */
} bench_case;

/* The cases of these parts that the filter takes, that fit the data and whose precision the device
 * has, batched to fill the data unless they are the random ones, in single precision first. `real`
 * makes them real. */
size_t list_cases(const bench *run, unsigned parts, bool real, bench_case cases[MAX_CASES]);

/* Of 1 to 3 axes, real or complex, with its batch: from 1 MiB to 1 GiB in all. */
test_signal random_signal(uint32_t seed, uint32_t index);

/* Reads up to MAX_CASES shapes such as "c64 12345,f64 100x200". A mistake is blamed on `option`. */
size_t parse_shapes(const char *list, const char *option, test_signal signals[MAX_CASES]);

/* Sets the batch to as many as fit, which may be none. A real signal's rows get their padding. */
void fill_data(test_signal *signal, size_t data_bytes);

/* With the engine and the tuning that the command line asks for. */
fft_params in_place_params(const bench_settings *settings, const test_signal *signal);
fft_plan_info describe_plan(const fft_plan *plan);
/* clang-format off */
#define PLAN_COLUMNS {"passes", "passes", 0}, {"engine", "engine", LABEL}
/* clang-format on */

double median(double *values, int count);

#endif
