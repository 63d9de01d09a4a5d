#include "core/analysis/swap_plan.h"

typedef struct {
    int *items;
    size_t count;
} index_list;

typedef struct {
    index_list *raws;     /* [inputs] that each is made from */
    index_list *partners; /* [inputs] itself, and those that a distance reads together with it */
    index_list *inputs;   /* [raws] that each feeds */
} dependencies;

static bool list_add(index_list *list, size_t item, arena *memory) {
    list->items = arena_grow(memory, list->items, list->count, sizeof *list->items);
    if (list->items)
        list->items[list->count++] = (int)item;
    return list->items;
}

static bool find_dependencies(dependencies *found, const encoder *coder, const program *compiled,
                              arena *memory) {
    size_t width = encoder_input_count(coder);
    *found = (dependencies){arena_allocate(memory, width, sizeof(index_list)),
                            arena_allocate(memory, width, sizeof(index_list)),
                            arena_allocate(memory, encoder_raw_count(coder), sizeof(index_list))};
    int *raws = arena_allocate(memory, encoder_raw_count(coder), sizeof *raws);
    bool is_whole = found->raws && found->partners && found->inputs && raws;
    for (size_t input = 0; is_whole && input < width; input++) {
        size_t count;
        is_whole = encoder_input_raws(coder, input, raws, &count) &&
                   list_add(&found->partners[input], input, memory);
        for (size_t i = 0; is_whole && i < count; i++)
            is_whole = list_add(&found->raws[input], raws[i], memory) &&
                       list_add(&found->inputs[raws[i]], input, memory);
    }
    for (size_t d = 0; is_whole && d < compiled->distance_count; d++) {
        const program_distance *distance = &compiled->distances[d];
        is_whole = !distance_reads_two_inputs(distance) ||
                   (list_add(&found->partners[distance->input], distance->other, memory) &&
                    list_add(&found->partners[distance->other], distance->input, memory));
    }
    return is_whole;
}

/* The first point after A in which no column that meets this one is swapped. barred_for[point] is scratch. */
static size_t choose_point(size_t raw, const input_swap *swaps, const dependencies *found,
                           size_t *barred_for) {
    for (size_t i = 0; i < found->inputs[raw].count; i++) {
        const index_list *partners = &found->partners[found->inputs[raw].items[i]];
        for (size_t p = 0; p < partners->count; p++) {
            const index_list *others = &found->raws[partners->items[p]];
            for (size_t o = 0; o < others->count; o++)
                barred_for[swaps[others->items[o]].point] = raw + 1;
        }
    }
    size_t point = 1;
    while (barred_for[point] == raw + 1)
        point++;
    return point;
}

bool swap_plan_make(input_swaps *plan, const encoder *coder, const program *compiled, arena *memory) {
    size_t raws = encoder_raw_count(coder), width = encoder_input_count(coder), last = 0;
    input_swap *swaps = arena_allocate(memory, raws + 2, sizeof *swaps);
    size_t *barred_for = arena_allocate(memory, raws + 2, sizeof *barred_for);
    int *all = arena_allocate(memory, width, sizeof *all);
    dependencies found;
    if (!swaps || !barred_for || !all || !find_dependencies(&found, coder, compiled, memory))
        return false;
    for (size_t raw = 0; raw < raws; raw++) {
        size_t point = choose_point(raw, swaps, &found, barred_for);
        swaps[raw] = (input_swap){point, found.inputs[raw].items, found.inputs[raw].count};
        last = point > last ? point : last;
    }
    last += last != 1; /* unless all the columns are swapped in one point, B is another */
    for (size_t input = 0; input < width; input++)
        all[input] = (int)input;
    swaps[raws] = (input_swap){0, all, 0};
    swaps[raws + 1] = (input_swap){last, all, width};
    *plan = (input_swaps){swaps, raws + 2, last + 1};
    return true;
}
