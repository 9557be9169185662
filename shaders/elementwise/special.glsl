// The transcendental functions of REAL.

#define real_exp exp
#define real_expm1 expm1
#define real_log log
#define real_log1p log1p
#define real_sin sin
#define real_cos cos
#define real_tanh tanh
#define real_erf erf
#define real_sqrt sqrt
#define real_pow pow
REAL real_div(REAL a, REAL b) { return a / b; }
REAL real_copysign(REAL a, REAL b) { return is_negative(a) == is_negative(b) ? a : -a; }
REAL real_exp2(REAL x) { return pow(REAL(2), x); }
REAL real_log2(REAL x) { return log(x) * REAL_OF(1.4426950408889634); }
REAL real_log10(REAL x) { return log(x) * REAL_OF(0.4342944819032518); }
REAL real_rsqrt(REAL x) { return ONE / sqrt(x); }
REAL real_sigmoid(REAL x) { return ONE / (ONE + exp(-x)); }
REAL real_softplus(REAL x) { return max(x, ZERO) + log1p(exp(-abs(x))); }
REAL real_erfc(REAL x) { return ONE - erf(x); }
REAL real_normal_cdf(REAL x) { return HALF * real_erfc(-x * REAL_OF(0.7071067811865476)); }
REAL real_hypot(REAL a, REAL b) { return sqrt(a * a + b * b); }
REAL real_fmod(REAL a, REAL b) { return a - trunc(a / b) * b; }
REAL real_atan2(REAL a, REAL b) { return a; }
