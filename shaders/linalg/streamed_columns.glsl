// One reflector on columns of any length, each of which is a row to the engine.

KERNEL(make_streamed)
{
    MAXIMUM(largest, largest_part(tail))
    uint size = size_of_part(largest);
    REAL scale = column_scale(head, size);
    SUM(squares, plus_square(ZERO, tail * scale))
    reflector made = make_reflector(head, size, squares);
    tau = made.tau;
    diagonal = made.diagonal;
    EACH(tail = times(tail * scale, made.factor);)
}

KERNEL(reflect_streamed)
{
#define ELEMENT vector_element(conjugate_if(conjugates_vectors != 0, stored), row_at, k)
#define PRODUCT times(conjugate(ELEMENT), x)
    SUMS(real_part, real_of(PRODUCT), imaginary_part, imaginary_of(PRODUCT))
    VALUE amount = times(-conjugate_if(conjugates_tau != 0, tau), value_of(real_part, imaginary_part));
    EACH(x = is_zero(tau) ? x : plus_product(x, ELEMENT, amount);)
}
