// The portable subset in CUDA C++. NVRTC is told to treat plain functions as device code.

typedef unsigned int uint;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;
typedef uint64_t gpu_address;

#define shared __shared__
#define LARGE_SHARED(type, name, length) \
    static_assert(sizeof(type) * (length) <= TANDEM_LARGE_SHARED_BYTES, \
                  "the array is larger than large_shared_bytes"); \
    extern __shared__ type name[]
#define INOUT(type) type &
#define INOUT_ARRAY(type, name, length) type(&name)[length]
#define UNROLL _Pragma("unroll")
// NVRTC 13.0 can loop for ever on block copies, which a struct with this last member does not make.
struct TandemMemberwise {
    TandemMemberwise() = default;
    constexpr TandemMemberwise(const TandemMemberwise &) {}
    TandemMemberwise &operator=(const TandemMemberwise &) { return *this; }
};
#define COPY_BY_MEMBER TandemMemberwise tandem_memberwise;

struct TandemParams { TANDEM_FIELDS };
#define main() tandem_main(const TandemParams &params, uvec3 tandem_first_group)

// Each is copied by member, as `c ? vec2(a, b) : v` would otherwise make such a block copy.
template <class T, int N> struct TandemVector;

template <class T> struct alignas(2 * sizeof(T)) TandemVector<T, 2> {
    T x, y;
    TandemVector() = default;
    constexpr TandemVector(const TandemVector &v) : x(v.x), y(v.y) {}
    TandemVector &operator=(const TandemVector &v) { x = v.x; y = v.y; return *this; }
    template <class A, class B> constexpr TandemVector(A a, B b) : x(T(a)), y(T(b)) {}
    constexpr explicit TandemVector(T all) : x(all), y(all) {}
    template <class U> constexpr explicit TandemVector(TandemVector<U, 2> v) : TandemVector(v.x, v.y) {}
    template <class F> TandemVector zip(TandemVector v, F f) const { return {f(x, v.x), f(y, v.y)}; }
};

template <class T> struct TandemVector<T, 3> {
    T x, y, z;
    TandemVector() = default;
    constexpr TandemVector(const TandemVector &v) : x(v.x), y(v.y), z(v.z) {}
    TandemVector &operator=(const TandemVector &v) { x = v.x; y = v.y; z = v.z; return *this; }
    template <class A, class B, class C>
    constexpr TandemVector(A a, B b, C c) : x(T(a)), y(T(b)), z(T(c)) {}
    constexpr explicit TandemVector(T all) : x(all), y(all), z(all) {}
    template <class U>
    constexpr explicit TandemVector(TandemVector<U, 3> v) : TandemVector(v.x, v.y, v.z) {}
    template <class F> TandemVector zip(TandemVector v, F f) const
    {
        return {f(x, v.x), f(y, v.y), f(z, v.z)};
    }
};

template <class T> struct alignas(16) TandemVector<T, 4> {
    T x, y, z, w;
    TandemVector() = default;
    constexpr TandemVector(const TandemVector &v) : x(v.x), y(v.y), z(v.z), w(v.w) {}
    TandemVector &operator=(const TandemVector &v) { x = v.x; y = v.y; z = v.z; w = v.w; return *this; }
    template <class A, class B, class C, class D>
    constexpr TandemVector(A a, B b, C c, D d) : x(T(a)), y(T(b)), z(T(c)), w(T(d)) {}
    constexpr explicit TandemVector(T all) : x(all), y(all), z(all), w(all) {}
    template <class U>
    constexpr explicit TandemVector(TandemVector<U, 4> v) : TandemVector(v.x, v.y, v.z, v.w) {}
    template <class F> TandemVector zip(TandemVector v, F f) const
    {
        return {f(x, v.x), f(y, v.y), f(z, v.z), f(w, v.w)};
    }
};

// A scalar operand is named through the vector, so that it converts instead of being deduced.
#define TANDEM_VECTOR TandemVector<T, N>
// Pairs have operators of their own, which makes an FFT compile a fifth sooner.
#define TANDEM_PAIR TandemVector<T, 2>
#define TANDEM_SCALAR decltype(TANDEM_VECTOR::x)
#define TANDEM_DEFINE_OPERATOR(op) \
    template <class T, int N> TANDEM_VECTOR operator op(TANDEM_VECTOR a, TANDEM_VECTOR b) \
    { \
        return a.zip(b, [](T p, T q) { return p op q; }); \
    } \
    template <class T> TANDEM_PAIR operator op(const TANDEM_PAIR &a, const TANDEM_PAIR &b) \
    { \
        return {a.x op b.x, a.y op b.y}; \
    } \
    template <class T, int N> TANDEM_VECTOR operator op(TANDEM_VECTOR a, TANDEM_SCALAR b) \
    { \
        return a op TANDEM_VECTOR(b); \
    } \
    template <class T, int N> TANDEM_VECTOR operator op(TANDEM_SCALAR a, TANDEM_VECTOR b) \
    { \
        return TANDEM_VECTOR(a) op b; \
    } \
    template <class T, int N, class B> TANDEM_VECTOR &operator op##=(TANDEM_VECTOR &a, B b) \
    { \
        return a = a op b; \
    }
TANDEM_DEFINE_OPERATOR(+)
TANDEM_DEFINE_OPERATOR(-)
TANDEM_DEFINE_OPERATOR(*)
TANDEM_DEFINE_OPERATOR(/)

template <class T, int N> TANDEM_VECTOR operator-(TANDEM_VECTOR a)
{
    return a.zip(a, [](T p, T) { return -p; });
}

#define TANDEM_DEFINE_VECTORS(prefix, T) \
    typedef TandemVector<T, 2> prefix##2; \
    typedef TandemVector<T, 3> prefix##3; \
    typedef TandemVector<T, 4> prefix##4;
TANDEM_DEFINE_VECTORS(vec, float)
TANDEM_DEFINE_VECTORS(ivec, int)
TANDEM_DEFINE_VECTORS(uvec, uint)

// The entry point adds where this part of a split grid starts.
#define group_id() (uvec3(blockIdx.x, blockIdx.y, blockIdx.z) + tandem_first_group)
uvec3 local_id()
{
    return uvec3(threadIdx.x, GROUP_SIZE_Y > 1 ? threadIdx.y : 0, GROUP_SIZE_Z > 1 ? threadIdx.z : 0);
}
uint local_index()
{
    return (local_id().z * GROUP_SIZE_Y + local_id().y) * GROUP_SIZE_X + local_id().x;
}
void barrier() { __syncthreads(); }

template <class T> T *tandem_element(gpu_address base, uint64_t index)
{
    return static_cast<T *>(__cvta_global_to_generic(base)) + int64_t(index);
}

#define TANDEM_DEFINE_ACCESS(name, Stored, Value) \
    Value load_##name(gpu_address base, uint64_t index) \
    { \
        return *tandem_element<Stored>(base, index); \
    } \
    void store_##name(gpu_address base, uint64_t index, Value value) \
    { \
        *tandem_element<Stored>(base, index) = value; \
    }
// A pair moves as CUDA's own type, which is one access where two might not be merged.
#define TANDEM_DEFINE_PAIR_ACCESS(name, Stored, Value) \
    Value load_##name(gpu_address base, uint64_t index) \
    { \
        Stored pair = *tandem_element<Stored>(base, index); \
        return Value(pair.x, pair.y); \
    } \
    void store_##name(gpu_address base, uint64_t index, Value value) \
    { \
        *tandem_element<Stored>(base, index) = Stored{value.x, value.y}; \
    }
TANDEM_DEFINE_ACCESS(u8, unsigned char, uint)
TANDEM_DEFINE_ACCESS(i8, signed char, int)
TANDEM_DEFINE_ACCESS(u16, unsigned short, uint)
TANDEM_DEFINE_ACCESS(i16, short, int)
TANDEM_DEFINE_ACCESS(u32, uint, uint)
TANDEM_DEFINE_ACCESS(i32, int, int)
TANDEM_DEFINE_ACCESS(u64, uint64_t, uint64_t)
TANDEM_DEFINE_ACCESS(i64, int64_t, int64_t)
TANDEM_DEFINE_ACCESS(f32, float, float)
TANDEM_DEFINE_PAIR_ACCESS(f32x2, float2, vec2)

vec4 load_f32x4(gpu_address base, uint64_t index)
{
    float4 four = *tandem_element<float4>(base, index);
    return vec4(four.x, four.y, four.z, four.w);
}
void store_f32x4(gpu_address base, uint64_t index, vec4 v)
{
    *tandem_element<float4>(base, index) = float4{v.x, v.y, v.z, v.w};
}

uvec2 load_u32x2(gpu_address base, uint64_t index)
{
    uint2 pair = *tandem_element<uint2>(base, index);
    return uvec2(pair.x, pair.y);
}
uvec4 load_u32x4(gpu_address base, uint64_t index)
{
    uint4 words = *tandem_element<uint4>(base, index);
    return uvec4(words.x, words.y, words.z, words.w);
}

// Left to itself, NVRTC splits a store of words that are the bits of floats.
void store_u32x2(gpu_address base, uint64_t index, uvec2 v)
{
    asm volatile("st.global.v2.b32 [%0], {%1, %2};" ::"l"(base + 8 * index), "r"(v.x), "r"(v.y)
                 : "memory");
}
void store_u32x4(gpu_address base, uint64_t index, uvec4 v)
{
    asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(base + 16 * index), "r"(v.x),
                 "r"(v.y), "r"(v.z), "r"(v.w)
                 : "memory");
}

// Loads that may pass stores and barriers.
#define TANDEM_DEFINE_FIXED(name, T) \
    T load_fixed_##name(gpu_address base, uint64_t index) \
    { \
        return __ldg(tandem_element<T>(base, index)); \
    }
#define TANDEM_DEFINE_FIXED_PAIR(name, Stored, Value) \
    Value load_fixed_##name(gpu_address base, uint64_t index) \
    { \
        Stored pair = __ldg(tandem_element<Stored>(base, index)); \
        return Value(pair.x, pair.y); \
    }
TANDEM_DEFINE_FIXED(i32, int)
TANDEM_DEFINE_FIXED(f32, float)
TANDEM_DEFINE_FIXED_PAIR(f32x2, float2, vec2)
uvec4 load_fixed_u32x4(gpu_address base, uint64_t index)
{
    uint4 words = __ldg(tandem_element<uint4>(base, index));
    return uvec4(words.x, words.y, words.z, words.w);
}

uint f32_bits(float value) { return __float_as_uint(value); }
float f32_from_bits(uint bits) { return __uint_as_float(bits); }
uint bit_count(uint bits) { return __popc(bits); }
float round_even(float value) { return rintf(value); }
float div_exact(float a, float b) { return __fdiv_rn(a, b); }
template <class T> T clamp(T value, T low, T high) { return min(max(value, low), high); }

float rough_exp2(float x)
{
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}
float rough_log2(float x)
{
    asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}
float rough_div(float a, float b)
{
    asm("div.approx.ftz.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

#define TANDEM_CONVERTS_F16 1
#define TANDEM_QUICK_F16 0
uint f16_bits(float value)
{
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}
float f16_from_bits(uint bits)
{
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((unsigned short)bits));
    return value;
}

#if HAS_F64
TANDEM_DEFINE_VECTORS(dvec, double)
TANDEM_DEFINE_ACCESS(f64, double, double)
TANDEM_DEFINE_PAIR_ACCESS(f64x2, double2, dvec2)
TANDEM_DEFINE_FIXED(f64, double)
TANDEM_DEFINE_FIXED_PAIR(f64x2, double2, dvec2)
uint64_t f64_bits(double value) { return __double_as_longlong(value); }
double f64_from_bits(uint64_t bits) { return __longlong_as_double(bits); }
double round_even(double value) { return rint(value); }
double div_exact(double a, double b) { return __ddiv_rn(a, b); }
#endif

#if HAS_SUBGROUPS
#if GROUP_THREADS % 32 == 0
#define SUBGROUP_LANES 32
#else
#define SUBGROUP_LANES 0
#endif
uint subgroup_size() { return 32; }
uint subgroup_lane() { return local_index() % 32; }
uint subgroup_index() { return local_index() / 32; }
uint subgroup_count() { return (GROUP_THREADS + 31) / 32; }

// A group's last warp may be partial.
uint tandem_lanes()
{
    return GROUP_THREADS % 32 == 0 ? 32 : min(32u, GROUP_THREADS - subgroup_index() * 32);
}
uint tandem_lane_mask() { return 0xffffffffu >> (32 - tandem_lanes()); }

bool subgroup_any(bool vote) { return __any_sync(tandem_lane_mask(), vote); }
bool subgroup_all(bool vote) { return __all_sync(tandem_lane_mask(), vote); }
uvec4 subgroup_ballot(bool vote) { return uvec4(__ballot_sync(tandem_lane_mask(), vote), 0, 0, 0); }
template <class T> T subgroup_shuffle(T value, uint lane)
{
    return __shfl_sync(tandem_lane_mask(), value, lane);
}
template <class T, class F> T tandem_reduce(T value, F combine)
{
    for (uint distance = 16; distance > 0; distance /= 2) {
        T other = __shfl_xor_sync(tandem_lane_mask(), value, distance);
        if (GROUP_THREADS % 32 == 0 || (subgroup_lane() ^ distance) < tandem_lanes())
            value = combine(value, other);
    }
    // In a partial warp only the first lane has met all the others.
    return GROUP_THREADS % 32 == 0 ? value : subgroup_shuffle(value, 0);
}
template <class T> T subgroup_add(T x) { return tandem_reduce(x, [](T a, T b) { return a + b; }); }
template <class T> T subgroup_min(T x) { return tandem_reduce(x, [](T a, T b) { return min(a, b); }); }
template <class T> T subgroup_max(T x) { return tandem_reduce(x, [](T a, T b) { return max(a, b); }); }
#endif

#define shared_atomic_add(variable, value) atomicAdd(&(variable), value)
#define shared_atomic_min(variable, value) atomicMin(&(variable), value)
#define shared_atomic_max(variable, value) atomicMax(&(variable), value)

#define TANDEM_DEFINE_ATOMIC(name, builtin, T) \
    T atomic_##name(gpu_address base, uint64_t index, T value) \
    { \
        return builtin(tandem_element<T>(base, index), value); \
    }
#define TANDEM_DEFINE_CAS(name, T) \
    T atomic_##name(gpu_address base, uint64_t index, T expected, T value) \
    { \
        return atomicCAS(tandem_element<T>(base, index), expected, value); \
    }
TANDEM_DEFINE_ATOMIC(add_u32, atomicAdd, uint)
TANDEM_DEFINE_ATOMIC(min_u32, atomicMin, uint)
TANDEM_DEFINE_ATOMIC(max_u32, atomicMax, uint)
TANDEM_DEFINE_ATOMIC(and_u32, atomicAnd, uint)
TANDEM_DEFINE_ATOMIC(or_u32, atomicOr, uint)
TANDEM_DEFINE_ATOMIC(xor_u32, atomicXor, uint)
TANDEM_DEFINE_ATOMIC(exchange_u32, atomicExch, uint)
TANDEM_DEFINE_ATOMIC(add_i32, atomicAdd, int)
TANDEM_DEFINE_ATOMIC(min_i32, atomicMin, int)
TANDEM_DEFINE_ATOMIC(max_i32, atomicMax, int)
TANDEM_DEFINE_CAS(cas_u32, uint)
#if HAS_FLOAT_ATOMICS
TANDEM_DEFINE_ATOMIC(add_f32, atomicAdd, float)
#endif
#define TANDEM_ADDS_F64 HAS_FLOAT_ATOMICS
#if HAS_ATOMIC64
TANDEM_DEFINE_ATOMIC(add_u64, atomicAdd, uint64_t)
TANDEM_DEFINE_CAS(cas_u64, uint64_t)
#if HAS_F64 && TANDEM_ADDS_F64
TANDEM_DEFINE_ATOMIC(add_f64, atomicAdd, double)
#endif
#endif
