/* What planning knows of a device, and the choices that tuning may make for it. */
#ifndef TANDEM_FFT_NATIVE_MACHINE_H
#define TANDEM_FFT_NATIVE_MACHINE_H

#include "core/device.h"

/* For each thread, where compiling takes longer than running. */
#define FEW_POINTS 8

/* What becomes of a prime factor that is too large for a short butterfly. */
typedef enum prime_way {
    NESTED_RADER = 1, /* Where that applies, else the third. */
    WHOLE_AXIS_BLUESTEIN,
    NESTED_BLUESTEIN,
} prime_way;

/* Each takes half the shared memory of the one before. */
typedef enum exchange_way {
    WHOLE_VALUES = 1,
    BY_PARTS, /* Real and imaginary, in turn. */
    BY_HALVES_OF_PARTS,
} exchange_way;

/* Each that is 0 is chosen by rule. Any setting gives right results. */
typedef struct native_style {
    int points;    /* That a thread holds. */
    int tile;      /* The most points in a tile. */
    int fill;      /* The fewest, where the batch has so many. */
    int run;       /* Bytes of neighbouring transforms that a strided pass takes together. */
    int exchange;  /* An exchange_way. */
    int twiddles;  /* 1 to look each up, 2 to look up a few and multiply them. */
    int prime;     /* A prime_way. */
    int staging;   /* Runs of memory shorter than so many bytes go through shared memory. */
    int registers; /* 1 to tell the compiler how many groups should fit a core, 2 to leave it be. */
    int cores;     /* That the groups should keep busy. With fewer, a batch counts as larger. */
    int wide;      /* 1 for 64-bit indices whatever the lengths. */
} native_style;

typedef struct machine {
    native_style style;
    bool f64;
    int value_bytes; /* Of a complex value. */
    int cores;
    int lanes; /* Of a warp. */
    int threads;
    int shared_bytes;
    /* Shared memory is so plentiful that its use never limits how many groups run. */
    bool roomy;
    int max_points;    /* In a tile. */
    int largest_prime; /* That may have a butterfly. */
    bool keep_axes;    /* An axis that fits a tile is not cut, as that takes workspace. */
} machine;

machine describe_machine(const gpu_device *device, bool f64, const native_style *style);

/* A style as words such as "points=16 tile=8192". Reading skips those that it does not know. */
void style_print(const native_style *style, bytes *text);
void style_read(const char *text, native_style *style);

#endif
