#include "kernels/choice/ledger.h"

#include <math.h>

/* Two shapes with one key would only share an account. */
static uint64_t with_fields(uint64_t key, uint64_t first, uint64_t second, uint64_t third) {
    const uint64_t odd = 0x9e3779b97f4a7c15;
    return (((key + first) * odd + second) * odd + third) * odd;
}

kernel_shape ledger_shape(const program *compiled, unsigned parts) {
    uint64_t key = with_fields(1, 0, compiled->input_count, compiled->term_count);
    for (size_t i = 0; i < compiled->instruction_count; i++) {
        const program_instruction *step = &compiled->instructions[i];
        key = with_fields(key, 2 * (uint64_t)step->op + step->is_free, step->count, step->profile);
    }
    for (size_t i = 0; i < compiled->distance_count; i++) {
        const program_distance *distance = &compiled->distances[i];
        key = with_fields(key, distance->metric, distance->input, distance->shape_count);
    }
    return (kernel_shape){key, program_operations(compiled), parts};
}

static ledger_account read_account(const ledger *self, kernel_shape shape) {
    for (int i = 0; i < LEDGER_ACCOUNTS; i++)
        if (self->accounts[i].key == shape.key)
            return self->accounts[i];
    return (ledger_account){.key = shape.key};
}

static double worth(const ledger_account *account) {
    double seconds = account->compiled ? INFINITY : 0;
    for (unsigned parts = 0; parts < 1U << PART_COUNT; parts++)
        seconds += account->forgone[parts].cpu_seconds;
    return seconds;
}

/* A new one takes the place of the least. */
static void write_account(ledger *self, ledger_account account) {
    ledger_account *place = self->accounts;
    for (int i = 1; i < LEDGER_ACCOUNTS && place->key != account.key; i++)
        if (self->accounts[i].key == account.key || worth(&self->accounts[i]) < worth(place))
            place = &self->accounts[i];
    *place = account;
}

static double saving(const ledger *self, work_cost work) {
    return work.cpu_seconds - cost_on_cards(work, self->cards, self->card_count);
}

bool ledger_favours_gpu(const ledger *self, kernel_shape shape, work_cost work, work_cost moving) {
    ledger_account account = read_account(self, shape);
    double setup =
        (self->is_started ? 0 : GPU_START_SECONDS) +
        __builtin_popcount(shape.parts & ~account.compiled) * cost_compile_seconds(shape.operations);
    double price = self->price_factor * setup + cost_on_cards(moving, self->cards, self->card_count);
    return account.is_promised ||
           (saving(self, work) > 0 && saving(self, cost_sum(account.forgone[shape.parts], work)) > price);
}

void ledger_forgo(ledger *self, kernel_shape shape, work_cost work) {
    if (saving(self, work) <= 0)
        return;
    ledger_account account = read_account(self, shape);
    account.forgone[shape.parts] = cost_sum(account.forgone[shape.parts], work);
    write_account(self, account);
}

void ledger_pay(ledger *self, kernel_shape shape) {
    self->is_started = true;
    ledger_account account = read_account(self, shape);
    account.compiled |= shape.parts;
    account.forgone[shape.parts] = (work_cost){0};
    write_account(self, account);
}

void ledger_promise(ledger *self, kernel_shape shape) {
    self->is_started = true;
    write_account(self, (ledger_account){shape.key, .compiled = shape.parts, .is_promised = true});
}

bool ledger_has_paid(const ledger *self, kernel_shape shape) {
    return (read_account(self, shape).compiled & ~(1U << PART_PREDICTION)) != 0;
}
