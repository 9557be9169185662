// The solver's four kernels, of which a macro chooses one. The equation is in rotational form:
// du/dt = u x curl u - grad p + viscosity * laplacian u.

struct Vector {
    dvec2 x, y, z;
};

uint64_t mode_count(int n) { return uint64_t(n * n) * uint64_t(n / 2 + 1); }

dvec3 wavenumber(uint64_t mode, int n)
{
    int row = int(mode) / (n / 2 + 1), x = row / n, y = row - x * n;
    return dvec3(double(2 * x < n ? x : x - n), double(2 * y < n ? y : y - n),
                 double(int(mode) - row * (n / 2 + 1)));
}

Vector load_vector(gpu_address base, uint64_t at, uint64_t count)
{
    Vector v = {load_f64x2(base, at), load_f64x2(base, at + count), load_f64x2(base, at + 2ul * count)};
    return v;
}

void store_vector(gpu_address base, uint64_t at, uint64_t count, Vector v)
{
    store_f64x2(base, at, v.x);
    store_f64x2(base, at + count, v.y);
    store_f64x2(base, at + 2ul * count, v.z);
}

Vector plus_scaled(Vector a, Vector b, double factor)
{
    Vector v = {a.x + b.x * factor, a.y + b.y * factor, a.z + b.z * factor};
    return v;
}

dvec2 times_i(dvec2 a) { return dvec2(-a.y, a.x); }
double power(dvec2 a) { return a.x * a.x + a.y * a.y; }
double square(dvec3 k) { return k.x * k.x + k.y * k.y + k.z * k.z; }

#if defined(CURL)
void main()
{
    uint64_t mode = global_id(), count = mode_count(params.n);
    if (mode >= count)
        return;
    dvec3 k = wavenumber(mode, params.n);
    Vector u = load_vector(params.stage, mode, count);
    Vector curl = {times_i(u.z * k.y - u.y * k.z), times_i(u.x * k.z - u.z * k.x),
                   times_i(u.y * k.x - u.x * k.y)};
    store_vector(params.spectra, mode, count, u);
    store_vector(params.spectra, mode + 3ul * count, count, curl);
}

#elif defined(CROSS)
void main()
{
    uint64_t point = global_id(), count = uint64_t(params.n * params.n) * uint64_t(params.n);
    if (point >= count)
        return;
    double f[6];
    UNROLL for (int i = 0; i < 6; i++)
        f[i] = load_f64(params.grid, point + uint64_t(i) * count);
    store_f64(params.grid, point, f[1] * f[5] - f[2] * f[4]);
    store_f64(params.grid, point + count, f[2] * f[3] - f[0] * f[5]);
    store_f64(params.grid, point + 2ul * count, f[0] * f[4] - f[1] * f[3]);
}

#elif defined(ADVANCE)
void main()
{
    uint64_t mode = global_id(), count = mode_count(params.n);
    if (mode >= count)
        return;
    // The 2/3 rule: the higher modes start as zero, and stay so.
    dvec3 k = wavenumber(mode, params.n);
    if (3.0lf * max(max(abs(k.x), abs(k.y)), k.z) >= double(params.n))
        return;

    // The pressure takes away the part of the force that lies along k.
    Vector force = load_vector(params.spectra, mode, count);
    dvec2 along = (force.x * k.x + force.y * k.y + force.z * k.z) / max(square(k), 1.0lf);
    Vector rate = {force.x - along * k.x, force.y - along * k.y, force.z - along * k.z};
    rate = plus_scaled(rate, load_vector(params.stage, mode, count), -params.viscosity * square(k));

    Vector state = load_vector(params.state, mode, count), sum = load_vector(params.sum, mode, count);
    store_vector(params.next_stage, mode, count, plus_scaled(state, rate, params.stage_step));
    store_vector(params.next_sum, mode, count, plus_scaled(sum, rate, params.sum_step));
}

#else
// Each group writes one plane's energy and dissipation to params.grid.
shared dvec2 sums[GROUP_THREADS];

void main()
{
    uint plane = uint(params.n * (params.n / 2 + 1));
    dvec2 sum = dvec2(0.0lf, 0.0lf);
    for (uint i = local_index(); i < plane; i += GROUP_THREADS) {
        uint64_t mode = uint64_t(group_id().x * plane + i);
        dvec3 k = wavenumber(mode, params.n);
        Vector u = load_vector(params.state, mode, mode_count(params.n));
        // A stored mode stands for its mirror image too.
        double energy = (power(u.x) + power(u.y) + power(u.z)) * (k.z > 0.0lf ? 1.0lf : 0.5lf);
        sum = sum + dvec2(energy, 2.0lf * params.viscosity * square(k) * energy);
    }
    sums[local_index()] = sum;
    barrier();
    if (local_index() == 0u) {
        for (uint i = 1u; i < GROUP_THREADS; i++)
            sum = sum + sums[i];
        store_f64x2(params.grid, group_id().x, sum);
    }
}
#endif
