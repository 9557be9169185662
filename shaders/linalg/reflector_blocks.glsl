// The V and T of a block of reflectors, I - V T V^H. Of a complex one, `turned` is i times `plain`.

VALUE times_i(VALUE x) { return value_of(-imaginary_of(x), real_of(x)); }

// Above the diagonal V^H V, and on and below it the transpose of T.
shared VALUE triangles[BLOCK * BLOCK];
#define GRAM(row, column) triangles[(row) * BLOCK + (column)]
#define T(row, column) triangles[(column) * BLOCK + (row)]

// Where tau is 0, nothing that the column holds may reach the products.
KERNEL(block_vectors)
{
    VALUE element = vector_element(conjugate_if(conjugates != 0, stored), row_at, column_at);
    plain = is_zero(tau) ? NOTHING : element;
#if IS_COMPLEX
    turned = times_i(plain);
#endif
}

// Multiplying by one more reflector adds the column -tau T V^H v to T. A row of that depends on the
// same row of T alone, so each thread has a row to itself.
KERNEL(block_triangle)
{
    INDEX matrix = INDEX(group_id().x);
    int row = int(local_index()), count = int(tau_length1);
    for (int column = 0; column < count; column++)
        if (row < column)
            GRAM(row, column) = gram_at(matrix, row, column);
    barrier();
    for (int column = 0; column < count && row < count; column++) {
        VALUE sum = row == column ? -UNITY : NOTHING;
        for (int between = 0; between < column; between++)
            if (between >= row)
                sum = plus_product(sum, T(row, between), GRAM(between, column));
        VALUE element = times(-conjugate_if(conjugates != 0, tau_at(matrix, column)), sum);
        if (row <= column)
            T(row, column) = element;
        else
            element = NOTHING;
        plain_put(matrix, row, column, element);
#if IS_COMPLEX
        turned_put(matrix, row, column, times_i(element));
#endif
    }
}
