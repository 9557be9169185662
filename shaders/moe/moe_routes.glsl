// What a kernel needs of each pair, in the order of the list. moe_plan.glsl works that out.

// An index that was out of range gives an expert or a target of -1.
struct Route {
    int source, target; // Rows of the input and of the result.
    int expert;
    float factor;
};

uvec4 load_route(gpu_address routes, int place) { return load_fixed_u32x4(routes, uint64_t(uint(place))); }

Route route_in(uvec4 words)
{
    Route route = {int(words.x), int(words.y), int(words.z), f32_from_bits(words.w)};
    return route;
}

float routed(Route route, float sum) { return route.expert < 0 ? 0.0f : route.factor * sum; }
