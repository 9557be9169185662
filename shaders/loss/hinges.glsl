// The kinks of losses. Where one has two slopes, it takes PyTorch's.

REAL sign_of(REAL x) { return x > ZERO ? ONE : x < ZERO ? -ONE : x; }
REAL hinge(REAL x) { return x < ZERO ? ZERO : x; }
REAL hinge_slope(REAL x) { return x >= ZERO ? ONE : ZERO; }

// PyTorch's guard against dividing by zero, which is 1e-12 rounded to f32 even in f64.
#define LEAST_DIVISOR REAL_OF(9.999999960041972e-13)
