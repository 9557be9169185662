/* How a kernel reaches the values that it transforms.
 *
 * Every transform here is a complex DFT with something done to each value on its way in and out. A
 * port is an array under a stack of such layers. A layer may change the index, the value or both,
 * and does the same whether the port is read or written. */
#ifndef TANDEM_FFT_NATIVE_ACCESS_H
#define TANDEM_FFT_NATIVE_ACCESS_H

#include "fft/native/writer.h"
#include "fft/places.h"

/* One more than a plan has, for the two parts of a complex value. */
#define MAX_AXES (GPU_MAX_RANK + 1)
#define MAX_LAYERS (GPU_MAX_RANK + 1)
#define UNBOUNDED INT64_MAX

/* What lies past an extent reads as zero and is not written. A real array reads with no imaginary
 * part and takes the real part. One at PLACE_NONE reads as all ones. */
typedef struct array {
    place place;
    size_t offset;
    gpu_dtype dtype; /* Complex for a split array too, whose strides count one plane's values. */
    bool split;
    int64_t extents[MAX_AXES];
    int64_t strides[MAX_AXES];
    gpu_dtype multiplier;
    int64_t multiplier_strides[MAX_AXES];
    const char *load, *store; /* The caller's functions. */
} array;

size_t array_element_bytes(const array *memory);

/* The expressions that stand for one element. */
typedef struct site {
    const char *name; /* Of the port's address in the kernel's params. */
    const array *memory;
    const char *at; /* In elements, 64 bits wide. */
    const char *index[MAX_AXES];
    int64_t limit[MAX_AXES]; /* The index is below this. */
    const char *live;        /* Whether the element exists; NULL if it always does. */
    bool paired;             /* It is two neighbouring real values, taken as a complex one. */
    bool fixed;              /* The launch does not write the array. */
    /* The index along this axis grows by `step` with the unrolled counter `r`, so that most bounds
     * are decided while compiling. */
    int stepped_axis;
    int64_t step, steps;
} site;

/* Adds `distance` to the index, which stays below `limit`. */
void site_shift(writer *out, site *where, int axis, const char *distance, int64_t limit);
void site_move(writer *out, site *where, int axis, const char *index, int64_t limit);

typedef struct layer layer;
struct layer {
    int axis; /* Whose index it needs; -1 for none. */
    /* Optional: finds the site below. */
    void (*move)(writer *out, const layer *self, site *where, bool writing);
    /* Optional: gives an expression for the changed value, from the site above. */
    const char *(*apply)(writer *out, const layer *self, const site *where, const char *value);
    int64_t reach; /* If it moves: indices from this one on have no element. 0 for no such bound. */
    int64_t length;
    int64_t settings[6]; /* Each kind of layer has names for its own. */
};

typedef struct port {
    array memory;
    int layer_count;
    layer layers[MAX_LAYERS]; /* From the array up. */
} port;

void port_add(port *end, layer added);

/* Along this axis, indices from the one returned on have no element. */
int64_t port_reach(const port *end, int axis);

/* Whether the port needs the index along an axis, where that stays below `limit`. */
bool port_needs_index(const port *end, int axis, int64_t limit);

/* Declares a variable that holds `value` where the site is live, and zero elsewhere. */
const char *if_live(writer *out, const site *where, const char *stem, const char *value);

/* Returns the name of a complex variable. */
const char *port_read(writer *out, const port *end, site where);
void port_write(writer *out, const port *end, site where, const char *value);

/* Defines what a port with the caller's function calls. */
void write_function_call(writer *out, const array *memory, bool writing);
extern const char site_declaration[];

/* An inverse is a forward transform between two conjugations, so one kernel serves both directions.
 * These multiply the imaginary part by the launch's `sign`, and the second the whole by `scale`. */
extern const layer sign_layer, scale_and_sign_layer;
extern const layer scale_layer, conjugate_layer;

#endif
