// The kinks of losses. Where one has two slopes, it takes PyTorch's.

REAL sign_of(REAL x) { return x > ZERO ? ONE : x < ZERO ? -ONE : x; }
REAL hinge(REAL x) { return x < ZERO ? ZERO : x; }
REAL hinge_slope(REAL x) { return x >= ZERO ? ONE : ZERO; }
