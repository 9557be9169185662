// Each EXPECT must hold on every backend. One that does not appends its line number to the results.
// The operands come from the parameters, so that no compiler folds the checks away.

#define EXPECT(condition) if (!(condition)) store_u32(results, 1u + atomic_add_u32(results, 0ul, 1u), uint(__LINE__))

struct Pair { float first; int second; COPY_BY_MEMBER };

void swap(INOUT(int) a, INOUT(int) b)
{
    int kept = a;
    a = b;
    b = kept;
}

void fill(INOUT_ARRAY(float, values, 3), float value)
{
    UNROLL for (int i = 0; i < 3; i++)
        values[i] = value * float(i);
}

void check_integers(gpu_address results, int one)
{
    uint unit = uint(one);
    EXPECT(rem(-7 * one, 3) == -1 && rem(7 * one, -3) == 1 && -7 * one / 2 == -3);
    EXPECT(rem(int64_t(-7 * one) * 10000000000l, 3l) == -1l && rem(uint64_t(unit) << 40, 7ul) == 2ul);
    EXPECT(0xffffffffu * unit + 2u == 1u && (-8 * one >> 1) == -4 && (0x80000000u * unit >> 31) == 1u);
    EXPECT(uint64_t(0xffffffffu * unit) == 4294967295ul && int64_t(-one) == -1l);
    EXPECT(uint(0x123456789ul * unit) == 0x23456789u && bit_count(0xf0f0u * unit) == 8u);
    EXPECT(min(-one, 2) == -1 && max(unit, 0x80000000u) == 0x80000000u && abs(-3 * one) == 3);
    EXPECT(min(uint64_t(unit) << 40, 1ul << 41) == 1ul << 40 && clamp(9 * one, -2, 5) == 5);
    int a = one, b = 2;
    swap(a, b);
    EXPECT(a == 2 && b == 1);
}

void check_floats(gpu_address results, float one, float zero, float infinity, float nan)
{
    EXPECT(isnan(nan * zero) && isnan(infinity - infinity * one) && isnan(infinity * zero));
    EXPECT(isinf(-infinity) && !isinf(nan) && !isnan(infinity) && nan != nan * one);
    EXPECT(f32_bits(-zero) == 0x80000000u && f32_bits(-one * zero) == 0x80000000u);
    EXPECT(isnan(min_nan(nan, one)) && isnan(min_nan(one, nan)) && min_nan(one, zero) == zero);
    EXPECT(isnan(max_nan(nan, one)) && isnan(max_nan(one, nan)) && max_nan(zero, one) == one);
    // Neither reordered nor fused.
    float big = 1e8f * one, near_one = one + 0.000244140625f;
    EXPECT((one + big) - 1e8f == zero);
    EXPECT(near_one * near_one - 1.00048828125f == zero);
    EXPECT(fma(2.0f * one, 3.0f, 4.0f) == 10.0f && sqrt(16.0f * one) == 4.0f);
    EXPECT(round_even(2.5f * one) == 2.0f && round_even(-3.5f * one) == -4.0f);
    EXPECT(floor(-1.5f * one) == -2.0f && ceil(-1.5f * one) == -1.0f && trunc(-1.5f * one) == -1.0f);
    // Read from memory, as lavapipe computes what all lanes share by other means.
    store_f32(results, 255ul, -0.5f * one);
    float small = load_f32(results, 255ul + uint64_t(local_index()));
    EXPECT(f32_bits(trunc(small)) == 1u << 31 && f32_bits(ceil(small)) == 1u << 31);
    EXPECT(f32_bits(round_even(small)) == 1u << 31 && f32_bits(floor(small * zero)) == 1u << 31);
    EXPECT(int(-2.9f * one) == -2 && float(int(one) + 16777216) == 16777216.0f);

    float values[3];
    fill(values, one);
    Pair pair = {values[2], 3};
    EXPECT(pair.first == 2.0f && pair.second == 3);
    vec2 turned = -vec2(one, 2.0f) * 2.0f + vec2(1.0f);
    vec4 wide = vec4(one, 2.0f, 3.0f, 4.0f) / 2.0f;
    wide -= vec4(turned.x);
    EXPECT(turned.y == -3.0f && wide.w == 3.0f && ivec2(turned).x == -1);
}

void check_rough(gpu_address results, float one, float zero, float infinity, float nan)
{
    for (float x = -120.0f * one; x < 120.0f; x += 0.37f) {
        float power = pow(2.0f, x), place = 1.1920929e-7f;
        // The bounds of docs/kernels.md, and that of the function they are measured with.
        EXPECT(abs(rough_exp2(x) - power) <= (7.0f + 2.0f * abs(x)) * place * power);
        EXPECT(abs(rough_log2(power) - x) <= (6.0f + max(4.0f, 3.0f * abs(x))) * place);
        EXPECT(abs(rough_div(x, power) - div_exact(x, power)) <= 3.0f * place * abs(x / power));
    }
    EXPECT(rough_exp2(-infinity) == zero && rough_exp2(-200.0f * one) == zero);
    EXPECT(rough_exp2(infinity) == infinity && rough_exp2(200.0f * one) == infinity);
    EXPECT(isnan(rough_exp2(nan)) && isnan(rough_div(zero, zero)) && isnan(rough_div(one, nan)));
    EXPECT(rough_div(one, infinity) == zero && rough_div(one, -zero) == -infinity);
}

void check_halves(gpu_address results, float one, float infinity, float nan)
{
    // Ties go to the even neighbour, among the subnormals too.
    EXPECT(f16_bits(1.00048828125f * one) == 0x3c00u && f16_bits(1.00146484375f * one) == 0x3c02u);
    EXPECT(f16_bits(65519.0f * one) == 0x7bffu && f16_bits(-65520.0f * one) == 0xfc00u);
    EXPECT(f16_bits(2.98023223876953125e-8f * one) == 0u && f16_bits(8.94069671630859375e-8f * one) == 2u);
    EXPECT(isnan(f16_from_bits(f16_bits(nan))) && f16_from_bits(f16_bits(infinity)) == infinity);
    EXPECT(f16_from_bits(uint(one)) == 5.9604644775390625e-8f);
    vec2 pair = quick_f16x2_from_bits(0xc0000000u + uint(one));
    EXPECT(pair.x == 5.9604644775390625e-8f && pair.y == -2.0f && f16x2_from_bits(uint(one) << 30).y == 2.0f);
    EXPECT(bf16_bits(1.00390625f * one) == 0x3f80u && bf16_bits(1.01171875f * one) == 0x3f82u);
    EXPECT(isnan(bf16_from_bits(bf16_bits(f32_from_bits(0x7f800000u + uint(one))))));
}

void check_memory(gpu_address results, gpu_address memory, uint one)
{
    store_u32x4(memory, 0ul, uvec4(0x8180ff01u * one, 2u, 3u, 0x80000000u));
    EXPECT(load_u8(memory, 1ul) == 255u && load_i8(memory, 1ul) == -1 && load_u8(memory, 1ul) + one == 256u);
    EXPECT(load_u16(memory, 1ul) == 0x8180u && load_i16(memory, 1ul) == -32384 && load_i32(memory, 3ul) < 0);
    EXPECT(load_u64(memory, 1ul) == 0x8000000000000003ul && load_i64(memory, 1ul) < 0l);
    store_u8(memory, 5ul, 0x1abu * one);
    store_i16(memory, 3ul, -2);
    EXPECT(load_u32x2(memory, 0ul).y == 0xfffeab02u && load_u32(memory + 16ul, -2l) == 3u);
    store_f32x4(memory, 1ul, vec4(1.0f, 2.0f, 3.0f, 4.0f));
    store_f16(memory, 0ul, 0.5f);
    store_bf16(memory, 1ul, -2.0f);
    EXPECT(load_bool(memory, 0ul) == 0u && load_bool(memory, 1ul) == 1u);
    EXPECT(load_f32x2(memory, 3ul).x == 3.0f && load_f16(memory, 0ul) == 0.5f && load_bf16(memory, 1ul) == -2.0f);
}

void main()
{
    float one = float(params.one), nan = f32_from_bits(params.nan_bits);
    check_integers(params.results, params.one);
    check_floats(params.results, one, params.zero, params.infinity, nan);
    check_rough(params.results, one, params.zero, params.infinity, nan);
    check_halves(params.results, one, params.infinity, nan);
    check_memory(params.results, params.memory, uint(params.one));

    gpu_address results = params.results;
    EXPECT(params.wide == -5000000000l && params.list[2] == 7u);
#if HAS_F64
    double tenth = 0.1lf * double(one);
    store_f64x2(params.memory, 2ul, dvec2(tenth, 2.0lf) * 2.0lf);
    EXPECT(f64_bits(tenth) == 0x3fb999999999999aul && load_f64(params.memory, 5ul) == 4.0lf);
    EXPECT(f32_bits(float(tenth)) == 0x3dcccccdu && round_even(2.5lf * double(one)) == 2.0lf);
    EXPECT(round_even(-3.5lf * double(one)) == -4.0lf);
    double far = 5000000000.5lf * double(one);
    EXPECT(round_even(far) == 5e9lf && floor(-far) == -5000000001.0lf && trunc(-far) == -5e9lf);
    EXPECT(ceil(far) == 5000000001.0lf && f64_bits(ceil(-tenth)) == 1ul << 63);
    EXPECT(isnan(pow(-double(one), far)) && pow(-double(one), far + 0.5lf) == -1.0lf);
    EXPECT(isnan(max_nan(tenth, double(nan))) && isnan(double(params.infinity) * double(params.zero)));
#endif
    // This one is meant to fail, which shows that the kernel ran and that failures are seen.
    EXPECT(params.one == 0);
}
