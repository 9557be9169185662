#include "vulkan/unroll.h"

#include "kernel/lexer.h"

#include <stdlib.h>
#include <string.h>

typedef struct counted_loop {
    token counter;
    long first, end;
    const char *body, *body_end;
} counted_loop;

/* In the pattern, '$' stands for the counter and '#' for a number. */
static bool read_loop(token at, counted_loop *loop)
{
    static const char *const pattern[] = {"UNROLL", "for", "(", "int", "$", "=", "#", ";",
                                          "$",      "<",   "#", ";",   "$", "+", "+", ")"};
    long *bound = &loop->first;
    for (size_t i = 0; i < COUNT_OF(pattern); i++, at = next_token(at)) {
        if (*pattern[i] == '$') {
            loop->counter = at;
        } else if (*pattern[i] == '#' && at.kind == TOKEN_NUMBER) {
            *bound = strtol(at.text, NULL, 10);
            bound = &loop->end;
        } else if (!token_is(at, pattern[i])) {
            return false;
        }
    }
    loop->body = at.text;
    for (int depth = 0; at.kind != TOKEN_END; at = next_token(at)) {
        depth += token_is(at, "{") - token_is(at, "}");
        if (depth == 0 && token_among(at, "; }"))
            break;
    }
    loop->body_end = at.text + at.length;
    return true;
}

static void expand(const char *from, const char *end, bytes *text) /* NOLINT(misc-no-recursion) */
{
    counted_loop loop;
    for (token at = first_token(from); at.kind != TOKEN_END && at.text < end; at = next_token(at)) {
        if (at.text < from || !read_loop(at, &loop))
            continue;
        bytes_add(text, from, (size_t)(at.text - from));
        for (long turn = loop.first; turn < loop.end; turn++) {
            bytes_print(text, "{ const int %.*s = %ld; ", loop.counter.length, loop.counter.text,
                        turn);
            expand(loop.body, loop.body_end, text);
            bytes_add_text(text, " }");
        }
        from = loop.body_end;
    }
    bytes_add(text, from, (size_t)(end - from));
}

void unroll_loops(const char *source, bytes *text)
{
    const char *end = source + strlen(source), *entry = end;
    for (const char *found = source; (found = strstr(found + 1, "\nvoid main()"));)
        entry = found;
    if (!strstr(entry, "dvec2"))
        entry = end;
    bytes_add(text, source, (size_t)(entry - source));
    expand(entry, end, text);
}
