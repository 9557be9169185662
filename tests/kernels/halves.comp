// Each row holds a float and the bits of an f16. They become that float through f16 and back, and
// those bits widened; the third word gets the float narrowed.

void main()
{
    uint64_t row = 3ul * global_id();
    float value = load_f32(params.rows, row);
    store_f32(params.rows, row, f16_from_bits(f16_bits(value)));
    store_f32(params.rows, row + 1ul, f16_from_bits(load_u32(params.rows, row + 1ul)));
    store_u32(params.rows, row + 2ul, f16_bits(value));
}
