#include "kernel/fields.h"

#include "core/error.h"
#include "kernel/lexer.h"

#include <stdlib.h>

static gpu_status expected(const char *what, token found)
{
    return gpu_fail(GPU_ERR_INVALID, "fields: expected %s at \"%.24s\"", what, found.text);
}

/* Reads "name" or "name[length]", and moves past it. */
static gpu_status parse_declarator(token *at, size_t *length)
{
    if (at->kind != TOKEN_NAME)
        return expected("a name", *at);
    *at = next_token(*at);
    *length = 1;
    if (!token_is(*at, "["))
        return GPU_OK;
    token number = next_token(*at), bracket = next_token(number);
    unsigned long long value = number.kind == TOKEN_NUMBER ? strtoull(number.text, NULL, 0) : 0;
    if (value == 0 || !token_is(bracket, "]"))
        return expected("a positive number and ]", number);
    *length = (size_t)MIN(value, GPU_MAX_PARAMS_BYTES);
    *at = next_token(bracket);
    return GPU_OK;
}

static gpu_status place(params_layout *layout, size_t size, size_t length, bool is_address)
{
    size_t offset = round_up(layout->size, size);
    layout->size = offset + size * length;
    if (layout->size > GPU_MAX_PARAMS_BYTES)
        return gpu_fail(GPU_ERR_INVALID,
                        "fields: the struct is larger than %d bytes; put tables in a buffer",
                        GPU_MAX_PARAMS_BYTES);
    for (size_t i = 0; is_address && i < length; i++) {
        if (layout->address_count == GPU_MAX_KERNEL_BUFFERS)
            return gpu_fail(GPU_ERR_INVALID, "fields: there are more than %d addresses",
                            GPU_MAX_KERNEL_BUFFERS);
        layout->address_offsets[layout->address_count++] = (uint16_t)(offset + i * size);
    }
    return GPU_OK;
}

gpu_status parse_fields(const char *fields, params_layout *layout)
{
    *layout = (params_layout){0};
    size_t alignment = 1;
    for (token at = first_token(fields); at.kind != TOKEN_END; at = next_token(at)) {
        token type = at;
        size_t size = token_among(type, "gpu_address int64_t uint64_t double") ? 8 : 4;
        if (size == 4 && !token_among(type, "int32_t uint32_t float"))
            return expected("gpu_address, int32_t, uint32_t, int64_t, uint64_t, float or double",
                            type);
        alignment = MAX(alignment, size);
        do {
            size_t length;
            at = next_token(at);
            GPU_TRY(parse_declarator(&at, &length));
            GPU_TRY(place(layout, size, length, token_is(type, "gpu_address")));
        } while (token_is(at, ","));
        if (!token_is(at, ";"))
            return expected("a semicolon", at);
    }
    layout->size = round_up(layout->size, alignment);
    return GPU_OK;
}
