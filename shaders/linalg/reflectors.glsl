// Arithmetic on a VALUE, which is real or complex, and the making of a Householder reflector.

#if IS_COMPLEX
#define VALUE REAL2
VALUE value_of(REAL real_part, REAL imaginary_part) { return VALUE(real_part, imaginary_part); }
REAL real_of(VALUE x) { return x.x; }
REAL imaginary_of(VALUE x) { return x.y; }
REAL largest_part(VALUE x) { return max_nan(abs(x.x), abs(x.y)); }
REAL plus_square(REAL sum, VALUE x) { return fma(x.y, x.y, fma(x.x, x.x, sum)); }
VALUE times(VALUE a, VALUE b) { return VALUE(fma(a.x, b.x, -a.y * b.y), fma(a.x, b.y, a.y * b.x)); }
VALUE plus_product(VALUE sum, VALUE a, VALUE b)
{
    return VALUE(fma(a.x, b.x, fma(-a.y, b.y, sum.x)), fma(a.x, b.y, fma(a.y, b.x, sum.y)));
}
VALUE reciprocal(VALUE x) { return VALUE(x.x, -x.y) / plus_square(ZERO, x); }
#else
#define VALUE REAL
VALUE value_of(REAL real_part, REAL imaginary_part) { return real_part; }
REAL real_of(VALUE x) { return x; }
REAL imaginary_of(VALUE x) { return ZERO; }
REAL largest_part(VALUE x) { return abs(x); }
REAL plus_square(REAL sum, VALUE x) { return fma(x, x, sum); }
VALUE times(VALUE a, VALUE b) { return a * b; }
VALUE plus_product(VALUE sum, VALUE a, VALUE b) { return fma(a, b, sum); }
VALUE reciprocal(VALUE x) { return ONE / x; }
#endif

#define NOTHING value_of(ZERO, ZERO)
#define UNITY value_of(ONE, ZERO)

bool is_zero(VALUE x) { return real_of(x) == ZERO && imaginary_of(x) == ZERO; }
VALUE conjugate(VALUE x) { return value_of(real_of(x), -imaginary_of(x)); }
VALUE conjugate_if(bool wanted, VALUE x) { return wanted ? conjugate(x) : x; }

// An element of reflector k's vector, of which only those below the diagonal are stored.
VALUE vector_element(VALUE stored, INDEX row, INDEX k)
{
    return row > k ? stored : row == k ? UNITY : NOTHING;
}

// A size is a word that orders numbers by their exponents, with NaN last, and is 0 only for zero.
#if REAL_BITS == 64
#define EXPONENT_SHIFT 20
#define EXPONENT_BIAS 1023u
uint size_of_part(REAL x)
{
    return (uint(f64_bits(x) >> 32) & 0x7fffffffu) | min(uint(f64_bits(x)), 1u);
}
REAL power_of_two(uint biased) { return f64_from_bits(uint64_t(biased) << 52); }
#else
#define EXPONENT_SHIFT 23
#define EXPONENT_BIAS 127u
uint size_of_part(REAL x) { return f32_bits(x) & 0x7fffffffu; }
REAL power_of_two(uint biased) { return f32_from_bits(biased << 23); }
#endif

uint size_of(VALUE x) { return max(size_of_part(real_of(x)), size_of_part(imaginary_of(x))); }

// A column is a head, on the diagonal, and a tail. Its norm is taken after an exact scaling that
// brings its largest part near 1, so no square overflows and none that matters underflows. The
// exponent is kept to where the scale and its reciprocal are both normal.
uint column_exponent(VALUE head, uint tail_size)
{
    return clamp(max(size_of(head), tail_size) >> EXPONENT_SHIFT, 1u, 2u * EXPONENT_BIAS - 1u);
}

REAL column_scale(VALUE head, uint tail_size)
{
    return power_of_two(2u * EXPONENT_BIAS - column_exponent(head, tail_size));
}

// H^H takes the column to `diagonal` over zeros. The vector is the scaled tail times `factor`.
struct reflector {
    VALUE tau, diagonal, factor;
};

// `tail_squares` is the sum over the scaled tail.
reflector make_reflector(VALUE head, uint tail_size, REAL tail_squares)
{
    VALUE scaled = head * column_scale(head, tail_size);
    REAL norm = sqrt(plus_square(tail_squares, scaled));
    // With the sign opposite to the head's, their difference cannot cancel.
    REAL target = real_of(head) < ZERO ? norm : -norm;
    VALUE gap = scaled - value_of(target, ZERO);
    // A device that flushes subnormals may find no norm in a tail that has a size.
    bool is_identity = (tail_size == 0u && imaginary_of(head) == ZERO) || norm == ZERO;
    REAL unscaled = target * power_of_two(column_exponent(head, tail_size));
    reflector made;
    made.tau = is_identity ? NOTHING : gap / -target;
    made.diagonal = is_identity ? head : value_of(unscaled, ZERO);
    made.factor = is_identity ? NOTHING : reciprocal(gap);
    return made;
}
