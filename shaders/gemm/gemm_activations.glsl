// The epilogues that need the real_ functions, whose texts only those kernels are given.

#define GELU_OF(x) ((x) * real_normal_cdf(x))
#define SILU_OF(x) ((x) * real_sigmoid(x))
