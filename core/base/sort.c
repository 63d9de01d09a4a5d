/* Quicksort whose partition has no branch to mispredict. */
#include "core/base/sort.h"

#include <stdbool.h>
#include <string.h>

#include "kernels/hash.h"

enum { SHORT = 12, DEEPEST = 64 };

/* A number is an entry without its index. Each caller gets its own copy of the code, for its own size. */
#define FOR_A_SIZE static inline __attribute__((always_inline))

FOR_A_SIZE sort_entry get(const char *items, size_t size, size_t at) {
    sort_entry item = {0};
    memcpy(&item, items + at * size, size);
    return item;
}

FOR_A_SIZE void put(char *items, size_t size, size_t at, sort_entry item) {
    memcpy(items + at * size, &item, size);
}

FOR_A_SIZE bool precedes(size_t size, sort_entry a, sort_entry b) {
    if (size > sizeof a.key && __builtin_expect(a.key == b.key, 0))
        return hash_scramble(a.index) < hash_scramble(b.index);
    return a.key < b.key;
}

/* Moves to the front those that precede the pivot, or with `takes_equal` those that it does not precede.
 * Returns where they end. */
FOR_A_SIZE size_t partition(char *items, size_t size, size_t first, size_t end, sort_entry pivot,
                            bool takes_equal) {
    for (size_t at = first; at < end; at++) {
        sort_entry item = get(items, size, at);
        put(items, size, at, get(items, size, first));
        put(items, size, first, item);
        first += takes_equal ? !precedes(size, pivot, item) : precedes(size, item, pivot);
    }
    return first;
}

FOR_A_SIZE void insert_each(char *items, size_t size, size_t first, size_t end) {
    for (size_t next = first + 1; next < end; next++) {
        sort_entry item = get(items, size, next);
        size_t at = next;
        for (; at > first && precedes(size, item, get(items, size, at - 1)); at--)
            put(items, size, at, get(items, size, at - 1));
        put(items, size, at, item);
    }
}

/* The longer side waits, so no more wait than the count has bits. A pivot that nothing precedes is finished,
 * with all that equal it. */
FOR_A_SIZE void sort(char *items, size_t size, size_t count) {
    struct span {
        size_t first, end;
    } waiting[DEEPEST] = {{0, count}};
    for (size_t depth = 1, draws = 0; depth > 0;) {
        struct span own = waiting[--depth];
        while (own.end - own.first > SHORT) {
            sort_entry pivot = get(items, size, own.first + hash_scramble(++draws) % (own.end - own.first));
            size_t middle = partition(items, size, own.first, own.end, pivot, false);
            if (middle == own.first) {
                own.first = partition(items, size, own.first, own.end, pivot, true);
                continue;
            }
            struct span low = {own.first, middle}, high = {middle, own.end};
            bool is_low_shorter = middle - own.first < own.end - middle;
            waiting[depth++] = is_low_shorter ? high : low;
            own = is_low_shorter ? low : high;
        }
        insert_each(items, size, own.first, own.end);
    }
}

void sort_numbers(double *values, size_t count) {
    sort((char *)values, sizeof *values, count);
}

void sort_entries(sort_entry *entries, size_t count) {
    sort((char *)entries, sizeof *entries, count);
}
