/* A kernel compiled to a flat program, which both back ends run.
 *
 * The program reads constants, not parameters. Each constant is a function of the parameters (a
 * product of scales and weights, or 5 / lengthscale^2), worked out once for each evaluation by
 * program_bind. A back end differentiates by the constants, and program_pull_back does the rest.
 *
 *     k(a, b) = sum over terms of coefficient * (the term's last instruction)
 *
 * Nested sums and mixes are flattened, scales are hoisted out of products, and the exponential
 * factors of a product are merged into one leaf. */
#ifndef GPFIT_KERNELS_PROGRAM_H
#define GPFIT_KERNELS_PROGRAM_H

#include "kernels/compiler/tree.h"
#include "kernels/failure.h"

enum { NO_CONSTANT = -1, NO_INPUT = -1 };

/* own = origin + span * (an input as the back end sees it). */
typedef struct {
    double origin, span;
} input_unit;

/* With x the product of a constant's parameters, in the back end's units. */
typedef enum {
    FORM_POWER,    /* factor x^power */
    FORM_POSITION, /* x, which counts from its input's origin */
    FORM_COSINE,   /* factor cos(x degrees) */
    FORM_SINE,
    FORM_DIAGONAL /* factor (the sum of the first `power` parameters, and of the others' squares) */
} constant_form;

typedef struct {
    constant_form form;
    double factor;
    int power;
    int first, count; /* in program.factors */
    int unit_input;   /* in whose own units its parameters are, or NO_INPUT */
    bool is_free;     /* whether any of its parameters is; if not, its gradient may be left at 0 */
} program_constant;

/* One summand of a leaf's q: constants[weight] * metric(a[input], b[input]). */
typedef struct {
    metric_kind metric;
    int input;
    int weight;
    int period; /* of an angle: a constant, in the input's units as the back end sees them */
    int other;  /* the second input of a shaped metric; `input` again if it reads one */
    /* Consecutive constants: a shaped metric's two, or one for each label and a last for any other. */
    int shapes, shape_count;
} program_distance;

static inline bool distance_reads_two_inputs(const program_distance *distance) {
    return metric_has_shapes(distance->metric) && distance->other != distance->input;
}

typedef struct {
    int instruction;
    int coefficient; /* a constant in a sum; NO_CONSTANT in a product */
} program_operand;

typedef enum {
    OP_LEAF,   /* profile(sum of distances) */
    OP_ONE,    /* 1 */
    OP_SUM,    /* sum of coefficient * operand; no operand is itself a sum */
    OP_PRODUCT /* product of two or more operands, each a leaf or a sum */
} opcode;

/* Instructions are in post-order. Each result, and each constant, has exactly one user. */
typedef struct {
    opcode op;
    int first, count; /* a leaf's distances, or else operands */
    profile_kind profile;
    int shape;    /* the constant of a profile's shape parameter, or NO_CONSTANT */
    bool is_free; /* whether a free constant lies in or below it */
} program_instruction;

/* A Matern leaf of one input: exp(-|a - b|) = min(e^a e^-b, e^-a e^b) can come from per-row tables. */
static inline bool leaf_is_separable(const program_instruction *instruction) {
    return instruction->op == OP_LEAF && instruction->count == 1 && profile_is_matern(instruction->profile);
}

/* Instructions [first, first + count): a summand that depends on no other. */
typedef struct {
    int first, count;
    int coefficient;
    int component; /* which child of the tree's root sum or mix it comes from; else 0 */
} program_term;

typedef struct {
    program_term *terms;
    program_instruction *instructions;
    program_operand *operands;
    program_distance *distances;
    program_constant *constants;
    int *factors; /* parameters */
    size_t term_count, instruction_count, operand_count, distance_count, constant_count, factor_count;
    size_t input_count, parameter_count, component_count;
} program;

/* is_fixed[parameter_count] marks parameters that need no gradient, and may be NULL. The vector of
 * parameters may hold others too, such as the noise, which no node points to. */
program *program_compile(const kernel_node *root, size_t input_count, size_t parameter_count,
                         const bool *is_fixed, failure *cause);
void program_free(program *compiled);

/* Whether two programs are the same in every instruction, so that their models can share a batch. */
bool program_equal(const program *a, const program *b);

/* constants[constant_count] from values[parameter_count]. Periods and the like are in own
 * units, which units[input_count] converts; with NULL, those are the back end's. */
void program_bind(double *constants, const program *compiled, const double *values, const input_unit *units);

/* Sets gradient[parameter_count] from the gradient by the constants. What it holds for a fixed
 * parameter is meaningless. */
void program_pull_back(double *gradient, const program *compiled, const double *values,
                       const input_unit *units, const double *constant_gradient);

/* out[parameter_count]^2 = J' matrix J, where J is the derivative of the constants, and then of the last
 * `extra` parameters themselves. matrix[constant_count + extra]^2 is symmetric, and
 * half[parameter_count][constant_count + extra] is scratch. False if the result is not finite. */
bool program_pull_back_matrix(double *out, const program *compiled, const double *values,
                              const input_unit *units, const double *matrix, size_t extra, double *half);

/* A listing for people, to be freed by the caller; NULL without memory. */
char *program_describe(const program *compiled, const char *const *input_names,
                       const char *const *parameter_names);

/* The arithmetic operations for one pair of rows, forward and backward, counting a fused
 * multiply-add as one. */
double program_operations(const program *compiled);

#endif
