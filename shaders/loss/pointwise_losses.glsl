// The longer formulas of src/ops/loss/pointwise.c. x is an input, t its target, and `gap` is x - t.

#define HALF_LOG_TAU REAL_OF(0.9189385332046728)

REAL smooth_l1_slope(REAL gap, REAL beta)
{
    return abs(gap) < beta ? real_div(gap, beta) : sign_of(gap);
}

REAL smooth_l1(REAL gap, REAL beta)
{
    return abs(gap) < beta ? HALF * gap * real_div(gap, beta) : abs(gap) - HALF * beta;
}

REAL huber_slope(REAL gap, REAL delta) { return gap < -delta ? -delta : gap > delta ? delta : gap; }

REAL huber(REAL gap, REAL delta)
{
    return abs(gap) < delta ? HALF * gap * gap : delta * (abs(gap) - HALF * delta);
}

#if LOG_TARGET
REAL probability(REAL t) { return real_exp(t); }
REAL divergence(REAL x, REAL t) { return real_exp(t) * (t - x); }
REAL divergence_target_slope(REAL x, REAL t) { return real_exp(t) * (t - x + ONE); }
#else
REAL probability(REAL t) { return t; }
REAL divergence(REAL x, REAL t) { return t * ((t == ZERO ? ZERO : real_log(t)) - x); }
REAL divergence_target_slope(REAL x, REAL t) { return real_log(t) - x + ONE; }
#endif

#if PLAIN_INPUT
REAL rate(REAL x) { return x; }
REAL log_rate(REAL x, REAL eps) { return real_log(x + eps); }
REAL poisson_slope(REAL x, REAL t, REAL eps) { return ONE - real_div(t, x + eps); }
#else
REAL rate(REAL x) { return real_exp(x); }
REAL log_rate(REAL x, REAL eps) { return x; }
REAL poisson_slope(REAL x, REAL t, REAL eps) { return real_exp(x) - t; }
#endif

// About the logarithm of t factorial.
REAL stirling(REAL t)
{
    return FULL == 0 || t <= ONE ? ZERO : (t + HALF) * real_log(t) - t + HALF_LOG_TAU;
}

REAL stirling_slope(REAL t)
{
    return FULL == 0 || t <= ONE ? ZERO : real_log(t) + real_div(HALF, t);
}

// The gradient passes through this bound as if it were not there.
REAL variance(REAL given, REAL eps)
{
    return given < ZERO ? NOT_A_NUMBER : given < eps ? eps : given;
}

REAL gaussian(REAL gap, REAL spread)
{
    return HALF * (real_log(spread) + real_div(gap * gap, spread)) + REAL(FULL) * HALF_LOG_TAU;
}

REAL gaussian_variance_slope(REAL gap, REAL spread)
{
    return HALF * real_div(ONE - real_div(gap * gap, spread), spread);
}

// PyTorch's bounds, which keep the loss of a certain and wrong prediction finite.
REAL floored(REAL logarithm) { return logarithm < REAL(-100) ? REAL(-100) : logarithm; }

REAL binary_slope(REAL x, REAL t)
{
    return real_div(x - t, variance((ONE - x) * x, LEAST_DIVISOR));
}

// (1 - t) softplus(x) + boost t softplus(-x), in terms that do not cancel.
REAL logistic(REAL x, REAL t, REAL boost)
{
    REAL against = ONE - t, towards = boost * t;
    return (x > ZERO ? against : -towards) * x + (against + towards) * real_softplus(-abs(x));
}

// By the lesser of the two probabilities, which has all its digits.
REAL logistic_slope(REAL x, REAL t, REAL boost)
{
    REAL against = ONE - t, towards = boost * t;
    REAL lesser = (against + towards) * real_sigmoid(-abs(x));
    return x > ZERO ? against - lesser : lesser - towards;
}

REAL logistic_target_slope(REAL x, REAL boost) { return (boost - ONE) * real_softplus(-x) - x; }
