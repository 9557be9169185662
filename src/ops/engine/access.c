/* The macros through which a skeleton reaches a job's operands. The skeletons describe them. */
#include "ops/engine/plan.h"

#include <string.h>

#define FOR_EACH_OPERAND(each, form)                                                               \
    for (const operand_form *(each) = (form)->operands;                                            \
         (each) < (form)->operands + (form)->operand_count; (each)++)

typedef struct snippet {
    char text[256];
} snippet;

static bool is_element(const operand_form *operand)
{
    return !(operand->role & (ROLE_ROW | ROLE_TABLE));
}

static void write_split(const char *macro, int first, int end, bytes *text)
{
    bytes_print(text, "\n#define %s(number) INDEX at%d = number; ", macro, first);
    for (int a = first; a + 1 < end; a++)
        bytes_print(text,
                    "INDEX at%d = DIVIDE(at%d, params.extent%d, params.magic%d, params.shift%d); "
                    "at%d -= at%d * params.extent%d; ",
                    a + 1, a, a, a, a, a, a + 1, a);
}

/* Declares name_row from the rows' coordinates, or name_offset from that and the packs'. */
static void write_offsets(const kernel_form *form, bool of_rows, bytes *text)
{
    FOR_EACH_OPERAND(each, form)
    {
        if (!each->parts || each->role & ROLE_TABLE || (!of_rows && !is_element(each)))
            continue;
        bytes_print(text, "INDEX %s_%s = ", each->name, of_rows ? "row" : "offset");
        bytes_print(text, form->has_rows && !of_rows ? "%s_row" : "INDEX(0)", each->name);
        int end = of_rows ? form->rank : form->inner_rank;
        for (int axis = of_rows ? form->inner_rank : 0; axis < end; axis++) {
            if (each->moving >> axis & 1)
                bytes_print(text, " + at%d%s", axis, axis ? "" : " * WIDTH");
            if (each->moving >> axis & 1 && (axis || each->access != ACCESS_TOGETHER))
                bytes_print(text, " * params.%s_step%d", each->name, axis);
        }
        bytes_add_text(text, "; ");
    }
}

static snippet offset_of_lane(const operand_form *operand, int lane)
{
    snippet made;
    const char *name = operand->name;
    if (lane && operand->access == ACCESS_TOGETHER)
        snprintf(made.text, sizeof made.text, "%s_offset + %d", name, lane);
    else if (lane && operand->moving & 1)
        snprintf(made.text, sizeof made.text, "%s_offset + %d * params.%s_step0", name, lane, name);
    else
        snprintf(made.text, sizeof made.text, "%s_offset", name);
    return made;
}

static snippet address_of(const operand_form *operand, const char *offset)
{
    snippet made;
    snprintf(made.text, sizeof made.text, "ADDRESS(params.%s_base, %.120s%s%s%s, %zu)",
             operand->name, offset, operand->picked_by ? " + INDEX(picked) * params." : "",
             operand->picked_by ? operand->name : "", operand->picked_by ? "_jump" : "",
             element_size(operand));
    return made;
}

/* One access, from `lane` on, behind the check of its index if it has one. */
static void write_access(const kernel_form *form, const operand_form *operand, bool stores,
                         int lane, bytes *text)
{
    int count = operand->access == ACCESS_TOGETHER ? form->width : 1;
    char slot[32];
    snprintf(slot, sizeof slot, "(item) * WIDTH + %d", lane);
    if (operand->picked_by)
        bytes_print(text,
                    "{ int64_t picked = int64_t(%s_held[%s]); "
                    "if (uint64_t(picked) < uint64_t(params.%s_limit)) { ",
                    form->operands[operand->picked_by - 1].name, slot, operand->name);
    snippet address = address_of(operand, offset_of_lane(operand, lane).text);
    (stores ? write_store : write_load)(operand, count, address.text, "_held", slot, text);
    if (!operand->picked_by)
        return;
    bytes_add_text(text, "} else { ");
    for (int i = 0; !stores && i < count; i++)
        bytes_print(text, "%s_held[%s + %d] = %s(0); ", operand->name, slot, i,
                    value_type(operand));
    bytes_add_text(text, "} } ");
}

static const char *loading_macro(const operand_form *operand)
{
    return operand->picked_by ? "LOAD_PICKED" : operand->held ? "LOAD_HELD" : "LOAD_COMMON";
}

static void write_loads(const kernel_form *form, const char *macro, bytes *text)
{
    bytes_print(text, "\n#define %s(item) ", macro);
    FOR_EACH_OPERAND(each, form)
    {
        if (!each->parts || !is_element(each) || each->role == ROLE_WRITE ||
            strcmp(loading_macro(each), macro) != 0)
            continue;
        for (int lane = 0; lane < form->width; lane++) {
            if (each->role & ROLE_POSITION)
                bytes_print(text, "%s_held[(item) * WIDTH + %d] = %s; ", each->name, lane,
                            offset_of_lane(each, lane).text);
            else if (lane == 0 || each->access == ACCESS_APART)
                write_access(form, each, false, lane, text);
            else if (each->access == ACCESS_SAME)
                bytes_print(text, "%s_held[(item) * WIDTH + %d] = %s_held[(item) * WIDTH]; ",
                            each->name, lane, each->name);
        }
    }
}

static void write_index_checks(const kernel_form *form, bytes *text)
{
    bytes_add_text(text, "\n#define CHECK_PICKS(item) ");
    FOR_EACH_OPERAND(each, form)
    {
        int lanes = !each->picked_by || each->quiet ? 0
                    : each->access == ACCESS_APART  ? form->width
                                                    : 1;
        for (int lane = 0; lane < lanes; lane++)
            bytes_print(
                text,
                "{ int64_t picked = int64_t(%s_held[(item) * WIDTH + %d]); "
                "if (uint64_t(picked) >= uint64_t(params.%s_limit)) REPORT_INDEX(picked); } ",
                form->operands[each->picked_by - 1].name, lane, each->name);
    }
}

static void write_variable(const operand_form *operand, const char *slot, bytes *text)
{
    const char *type = value_type(operand);
    if (operand->parts && operand->role & (ROLE_READ | ROLE_POSITION))
        bytes_print(text, "%s %s = %s_held[%s]; ", type, operand->name, operand->name, slot);
    else
        bytes_print(text, "%s %s = %s(%s); ", type, operand->name, type,
                    operand->otherwise ? operand->otherwise : "0");
}

static void write_element_macros(const kernel_form *form, bytes *text)
{
    write_split("SPLIT_PACK", 0, form->inner_rank, text);
    bytes_add_text(text, "\n#define FIND_OFFSETS ");
    write_offsets(form, false, text);
    write_loads(form, "LOAD_HELD", text);
    write_loads(form, "LOAD_PICKED", text);
    write_loads(form, "LOAD_COMMON", text);
    write_index_checks(form, text);
    bytes_add_text(text, "\n#define UNPACK(item, lane) ");
    FOR_EACH_OPERAND(each, form)
    if (is_element(each))
        write_variable(each, "(item) * WIDTH + (lane)", text);
    bytes_add_text(text, "\n#define REPACK(item, lane) ");
    FOR_EACH_OPERAND(each, form)
    if (is_walked(each) && each->role & ROLE_WRITE)
        bytes_print(text, "%s_held[(item) * WIDTH + (lane)] = %s; ", each->name, each->name);
    bytes_add_text(text, "\n#define STORE(item) ");
    FOR_EACH_OPERAND(each, form)
    for (int lane = 0; is_walked(each) && each->role & ROLE_WRITE && lane < form->width; lane++)
        if (lane == 0 || each->access == ACCESS_APART)
            write_access(form, each, true, lane, text);
}

static void write_row_access(const operand_form *operand, bool stores, bytes *text)
{
    char offset[64];
    snprintf(offset, sizeof offset, "%s_row", operand->name);
    if (stores)
        bytes_print(text, "%s_held[0] = %s; ", operand->name, operand->name);
    if (operand->role & ROLE_POSITION)
        bytes_print(text, "%s_held[0] = %s; ", operand->name, offset);
    else
        (stores ? write_store : write_load)(operand, 1, address_of(operand, offset).text, "_held",
                                            "0", text);
}

static void write_row_macros(const kernel_form *form, bytes *text)
{
    write_split("SPLIT_ROW", form->inner_rank, form->rank, text);
    bytes_add_text(text, "\n#define LOAD_ROW ");
    write_offsets(form, true, text);
    FOR_EACH_OPERAND(each, form)
    {
        if (each->role & ROLE_ROW && each->parts && each->role & (ROLE_READ | ROLE_POSITION))
            write_row_access(each, false, text);
        if (each->role & ROLE_ROW)
            write_variable(each, "0", text);
    }
    bytes_add_text(text, "\n#define STORE_ROW ");
    FOR_EACH_OPERAND(each, form)
    if (each->role & ROLE_ROW && each->parts && each->role & ROLE_WRITE)
        write_row_access(each, true, text);
}

static void write_table_macros(const operand_form *table, bytes *text)
{
    const char *name = table->name;
    int rank = table->table_rank, listed = MAX(3 * rank - 2, 0);
    const char *list = "A, B, C, D, E, F, G, H";
    bytes_print(text, "\n#define %s_address params.%s_base", name, name);
    for (int axis = 0; axis < rank; axis++)
        bytes_print(text, "\n#define %s_length%d params.%s_size%d", name, axis, name, axis);
    bytes_print(text, "\n#define %s_index(%.*s) int64_t(0", name, listed, list);
    for (int axis = 0; axis < rank; axis++)
        bytes_print(text, " + INDEX(%c) * params.%s_step%d", 'A' + axis, name, axis);
    bytes_print(text, ")\n#define %s_at(%.*s) %s_read(ADDRESS(%s_address, %s_index(%.*s), %zu))",
                name, listed, list, name, name, name, listed, list, element_size(table));
    bytes_print(
        text, "\n#define %s_put(%.*s%sV) %s_write(ADDRESS(%s_address, %s_index(%.*s), %zu), V)",
        name, listed, list, rank ? ", " : "", name, name, name, listed, list, element_size(table));
}

void write_table_functions(const kernel_form *form, bytes *text)
{
    FOR_EACH_OPERAND(each, form)
    {
        if (!each->parts || !(each->role & ROLE_TABLE))
            continue;
        const char *name = each->name, *type = value_type(each);
        bytes_print(text, "%s %s_read(gpu_address at) { %s %s_held[1]; ", type, name, type, name);
        write_load(each, 1, "at", "_held", "0", text);
        bytes_print(text, "return %s_held[0]; }\n", name);
        bytes_print(text, "void %s_write(gpu_address at, %s put) { %s %s_held[1] = {put}; ", name,
                    type, type, name);
        write_store(each, 1, "at", "_held", "0", text);
        bytes_add_text(text, "}");
        write_table_macros(each, text);
        bytes_add_text(text, "\n");
    }
}

void write_access_macros(const kernel_form *form, bytes *text)
{
    static const char *const scalar_types[] = {"REAL", "INDEX", "int64_t", "uint64_t"};
    if (form->reports)
        bytes_add_text(text, "\n#define REPORT_INDEX(value) "
                             "report_index(params.fault_note, params.fault_token, int64_t(value))");
    write_element_macros(form, text);
    if (form->has_rows)
        write_row_macros(form, text);
    bytes_add_text(text, "\n");
    FOR_EACH_OPERAND(each, form)
    if (each->parts && !(each->role & ROLE_TABLE))
        bytes_print(text, "%s %s_held[%s]; ", value_type(each), each->name,
                    is_element(each) ? "ITEMS * WIDTH" : "1");
    for (int i = 0; i < form->scalar_count; i++)
        bytes_print(text, "%s %s = params.%s_value; ", scalar_types[form->scalar_kinds[i]],
                    form->scalar_names[i], form->scalar_names[i]);
}
