/* Splits C-like source into tokens, without running the preprocessor. */
#ifndef TANDEM_KERNEL_LEXER_H
#define TANDEM_KERNEL_LEXER_H

#include <stdbool.h>
#include <stddef.h>

typedef enum token_kind {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_NUMBER,
    TOKEN_SYMBOL, /* One character. */
} token_kind;

typedef struct token {
    token_kind kind;
    const char *text;
    int length;
    int line;
} token;

token first_token(const char *source);
token next_token(token previous);

bool token_is(token given, const char *text);
bool tokens_equal(token a, token b);

/* Whether it is one of the space-separated `words`. A word that ends in '*' matches as a prefix. */
bool token_among(token given, const char *words);

/* Of a number: whether it has a point or an exponent, and where its letters such as "ul" start. */
bool number_is_real(token number);
token number_suffix(token number);

#endif
