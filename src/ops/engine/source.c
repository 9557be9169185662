/* Assembling a kernel from the engine's texts, a job's, and the macros between them. */
#include "ops/engine/plan.h"

#include "kernel/lexer.h"

#include <inttypes.h>
#include <string.h>

#define BLOCK_START "\nKERNEL("
#define FOLD_NAMES "FOLD SUM SUMS COUNT MAXIMUM MINIMUM PLACE_OF_MAXIMUM MOMENTS EXPONENTIALS"
#define LITERAL_START "REAL_OF("

extern const char values_text[], monoids_text[], teams_text[], folds_text[];

typedef struct excerpt {
    const char *text;
    size_t size;
} excerpt;

/* What is between the braces of a block. */
static gpu_status find_block(const kernel_form *form, const char *name, excerpt *block)
{
    char heading[96];
    int length = snprintf(heading, sizeof heading, BLOCK_START "%s)\n{", name);
    for (size_t i = 0; i < MAX_SOURCES && form->sources[i]; i++) {
        const char *start = strstr(form->sources[i], heading);
        const char *end = start ? strstr(start, "\n}") : NULL;
        if (end) {
            *block = (excerpt){start + length, (size_t)(end + 1 - start - length)};
            return GPU_OK;
        }
    }
    return gpu_fail(GPU_ERR_COMPILE, "the library has no kernel %s", name);
}

/* A wrong count would only show on rows so long that several groups share them. */
static gpu_status check_folds(const op_job *job, excerpt lines)
{
    int folds = 0;
    for (token at = first_token(lines.text); at.text < lines.text + lines.size; at = next_token(at))
        folds += token_among(at, FOLD_NAMES);
    return folds == job->folds
               ? GPU_OK
               : gpu_fail(GPU_ERR_COMPILE, "a job states %d folds and has %d", job->folds, folds);
}

static void write_settings(const kernel_form *form, bytes *text)
{
    bytes_print(text,
                "#define REAL_BITS %d\n#define INDEX_BITS %d\n#define NARROW %d\n"
                "#define WIDTH %d\n#define ITEMS %d\n",
                form->f64 ? 64 : 32, form->wide ? 64 : 32, form->narrow, form->width, form->items);
    for (size_t i = 0; i < COUNT_OF(form->settings) && form->settings[i].name; i++)
        bytes_print(text, "#define %s %" PRId64 "\n", form->settings[i].name,
                    form->settings[i].value);
    for (int i = 0; i < form->operand_count; i++) {
        const operand_form *each = &form->operands[i];
        bytes_print(text, "#define HAS_%s %d\n#define TYPE_%s %s\n", each->name, each->parts != 0,
                    each->name, value_type(each));
    }
}

static void write_functions(const kernel_form *form, bytes *text)
{
    bytes_add_text(text, values_text);
    if (form->has_rows)
        bytes_print(text, "%s%s%s", monoids_text, teams_text, folds_text);
    write_table_functions(form, text);
    for (size_t i = 0; i < MAX_SOURCES && form->sources[i]; i++) {
        const char *source = form->sources[i], *end = strstr(source, BLOCK_START);
        bytes_add(text, source, end ? (size_t)(end + 1 - source) : strlen(source));
    }
}

static gpu_status assemble(const job_plan *plan, bytes *text)
{
    const kernel_form *form = &plan->form;
    const char *body = plan->job->body;
    excerpt lines = {body, body ? strlen(body) : 0}, per_pack = {"", 0};
    if (!body)
        GPU_TRY(find_block(form, form->kernel, &lines));
    if (form->per_pack)
        GPU_TRY(find_block(form, form->per_pack, &per_pack));
    GPU_TRY(check_folds(plan->job, lines));

    write_settings(form, text);
    write_functions(form, text);
    const char *copied = form->skeleton;
    for (const char *mark; (mark = strchr(copied, '$')); copied = mark + strcspn(mark, "\n")) {
        bytes_add(text, copied, (size_t)(mark - copied));
        if (token_is(first_token(mark + 1), "ACCESS"))
            write_access_macros(form, text);
        else if (token_is(first_token(mark + 1), "PER_PACK"))
            bytes_add(text, per_pack.text, per_pack.size);
        else
            bytes_add(text, lines.text, lines.size);
    }
    bytes_add_text(text, copied);
    return bytes_check(text);
}

void spell_literals(const char *draft, bool is_f64, bytes *text)
{
    for (const char *mark; (mark = strstr(draft, LITERAL_START)); draft += strcspn(draft, ")")) {
        bytes_add(text, draft, (size_t)(mark - draft));
        draft = mark + strlen(LITERAL_START);
        bytes_print(text, "(%.*s%s", (int)strcspn(draft, ")"), draft, is_f64 ? "lf" : "f");
    }
    bytes_add_text(text, draft);
}

gpu_status write_job_kernel(const job_plan *plan, bytes *text)
{
    bytes draft = {0};
    gpu_status status = assemble(plan, &draft);
    if (status == GPU_OK)
        spell_literals(draft.data, plan->form.f64, text);
    bytes_free(&draft);
    return status == GPU_OK ? bytes_check(text) : status;
}
