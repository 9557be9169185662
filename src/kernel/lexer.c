#include "kernel/lexer.h"

#include <string.h>

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_name_part(char c)
{
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static bool is_hex(const char *number)
{
    return number[0] == '0' && (number[1] == 'x' || number[1] == 'X');
}

static const char *skip_blanks(const char *at, int *line)
{
    for (;;) {
        const char *end = at + strspn(at, " \t\r\n\f\v\\");
        if (at[0] == '/' && at[1] == '/') {
            end = at + strcspn(at, "\n");
        } else if (at[0] == '/' && at[1] == '*') {
            end = strstr(at + 2, "*/");
            end = end ? end + 2 : at + strlen(at);
        }
        if (end == at)
            return at;
        for (; at < end; at++)
            *line += *at == '\n';
    }
}

static const char *end_of_number(const char *start)
{
    const char *at = start + 1;
    while (is_name_part(*at) || *at == '.' ||
           ((*at == '+' || *at == '-') && (at[-1] == 'e' || at[-1] == 'E') && !is_hex(start)))
        at++;
    return at;
}

token next_token(token previous)
{
    token next = {.line = previous.line};
    next.text = skip_blanks(previous.text + previous.length, &next.line);
    const char *end = next.text;
    if (is_digit(end[0]) || (end[0] == '.' && is_digit(end[1]))) {
        next.kind = TOKEN_NUMBER;
        end = end_of_number(end);
    } else if (is_name_part(*end)) {
        next.kind = TOKEN_NAME;
        while (is_name_part(*end))
            end++;
    } else if (*end) {
        next.kind = TOKEN_SYMBOL;
        end++;
    }
    next.length = (int)(end - next.text);
    return next;
}

token first_token(const char *source)
{
    return next_token((token){.text = source, .line = 1});
}

bool tokens_equal(token a, token b)
{
    return a.length == b.length && memcmp(a.text, b.text, (size_t)a.length) == 0;
}

bool token_is(token given, const char *text)
{
    return tokens_equal(given, (token){.text = text, .length = (int)strlen(text)});
}

bool token_among(token given, const char *words)
{
    while (*words) {
        token word = {.text = words, .length = (int)strcspn(words, " ")}, compared = given;
        words += word.length + (words[word.length] == ' ');
        if (word.length > 1 && word.text[word.length - 1] == '*' && given.length >= --word.length)
            compared.length = word.length;
        if (tokens_equal(compared, word))
            return true;
    }
    return false;
}

token number_suffix(token number)
{
    const char *digits = is_hex(number.text) ? "0123456789abcdefABCDEFxX" : "0123456789.eE+-";
    while (number.length > 0 && strchr(digits, *number.text)) {
        number.text++;
        number.length--;
    }
    return number;
}

bool number_is_real(token number)
{
    return !is_hex(number.text) && strcspn(number.text, ".eE") < (size_t)number.length;
}
