/* Every mistake in a config is an error with its place and cause. */
#include "tests/config/fixture.h"

static const struct {
    const char *yaml, *message; /* what the message begins with, after "m.yaml:" */
} mistakes[] = {
    {"kernel: [rbf", "2:1: not valid YAML: did not find expected ',' or ']'"},
    {"- rbf", "1:1: a config must be a YAML mapping"},
    {"noise: 1\n---\nnoise: 2", "2:1: a second YAML document"},
    {"noise: 1\nmean: 0\nnoise: 2", "3:1: the key 'noise' is repeated; it is first on line 1"},
    {"kernel: &k {sum: [*k]}", "1:19: the alias *k is inside the value that it repeats"},
    {"kernel: *k", "1:9: the alias *k has no anchor"},
    {"kernel: {<<: 3}", "1:10: << merges a mapping or a list of them, not 3"},
    {"[a]: 1", "1:1: a key must be a name, not a list"},
    {"noise: \"a\\0b\"", "1:8: text cannot hold a NUL"},
    {"mean: 0\nnoise: \xff", "2:8: not YAML text in UTF-8"},
    {"fit:\n\tstarts: 1", "2:1: not valid YAML: line 2 is indented with a tab"},
    {"```yaml\nnoise: 1\n```", "1:1: not valid YAML: line 1 has Markdown's"},
    {"fit:\n  starts:\xc2\xa0 1\n  seed: 1", "3:7: not valid YAML: line 2 has a no-break space"},
    {"fit:\n  starts:1\n  seed: 1", "3:7: not valid YAML: line 2 needs a space after its colon"},
    {"fit:\n  seed: 1\n  starts:1\n", "4:1: not valid YAML: line 3 needs a space after its colon"},
    {"fit: {starts:1}", "1:7: unknown key 'starts:1' in fit; YAML needs a space"},
    {"fit:\n\xc2\xa0 seed: 1", "2:1: unknown key '\xc2\xa0 seed' in the config; it has a no-break space"},
    {"kernal: rbf", "1:1: unknown key 'kernal' in the config; did you mean 'kernel'?"},
    {"fit: {strats: 2}", "1:7: unknown key 'strats' in fit; did you mean 'starts'?"},
    {"fit: {zzz: 2}",
     "1:7: unknown key 'zzz' in fit; the nearest is 'seed', of: starts, seed, max_iterations, optimizer"},
    {"fit: 3", "1:6: fit must be a mapping of keys to values, got 3"},
    {"fit: {starts: 0}", "1:15: fit.starts must be a whole number from 1 to 10000, got 0"},
    {"fit: {seed: 1.5}", "1:13: fit.seed must be a whole number, at least 0, got 1.5"},
    {"priors: week", "1:9: unknown value 'week' in priors; did you mean 'weak'?"},
    {"data: {normalise: false}", "1:8: unknown key 'normalise' in data; did you mean 'normalize'?"},
    {"data: {normalize: 2}", "1:19: data.normalize must be true or false, got 2"},
    {"data: {log: [[a]]}", "1:14: data.log must be a list of columns, got a list"},
    {"data: {file: [a]}", "1:14: data.file must be one name, got a list"},
    {"data: {separator: [a]}", "1:19: data.separator must be one value"},
    {"data: {decimal: x}", "1:17: data.decimal"},
    {"features: {f: {logg: a}}", "1:16: unknown operation 'logg' in a feature; did you mean 'log'?"},
    {"features: {f: [a]}", "1:15: a feature is a column or one operation"},
    {"features: {f: {log: [a, b]}}", "1:21: log takes one operand"},
    {"features: {f: {difference: [a]}}", "1:28: difference takes two operands"},
    {"features: {f: {fill: a}}", "1:22: fill takes an operand and a number"},
    {"features: {f: {fill: [a, b]}}", "1:26: the second operand of fill must be a number, got b"},
    {"features: {f: {equals: [kind]}}", "1:24: equals takes a column and a label"},
    {"features: {f: {sum: []}}", "1:21: sum takes a list of operands"},
    {"kernel: mattern52", "1:9: unknown type 'mattern52' in the kernel; did you mean 'matern52'?"},
    {"kernel: [rbf, rq]", "1:9: a kernel node is a type or a mapping, got a list; put it under sum"},
    {"kernel: {rbf: a, lenghtscale: 1}",
     "1:18: unknown key 'lenghtscale' in a kernel node; did you mean 'lengthscale'?"},
    {"kernel: {rbf: a, rq: b}", "1:18: a kernel node has one type, but this has both rbf and rq"},
    {"kernel: {scale: 1}", "1:9: this kernel node has no type"},
    {"kernel: {rbf: a, period: 1}", "1:18: rbf has no 'period'"},
    {"kernel: {sum: [rbf], lengthscale: 1}", "1:22: sum has no 'lengthscale'"},
    {"kernel: {sum: []}", "1:15: sum takes a list of kernel nodes, got an empty list"},
    {"kernel: product", "1:9: product takes a list of kernel nodes, got nothing"},
    {"kernel: {constant: 2}", "1:20: constant takes no value"},
    {"kernel: {rbf: {lengthscale: 1}}",
     "1:15: rbf takes a column, a list of columns or nothing, got a mapping; its"},
    {"kernel: {rbf: []}", "1:15: rbf takes a column, a list of columns or nothing, got an empty list"},
    {"kernel: {rbf: [a, a]}", "1:19: rbf lists 'a' twice"},
    {"kernel: {hamming: kinds}", "1:19: "},
    {"{kernel: hamming, data: {ignore: kind}}",
     "1:10: hamming over all inputs takes the text ones, and there are none"},
    {"kernel: {rbf: , each: true}", "1:9: `each` makes siblings"},
    {"kernel: {rbf: a, name: [x]}", "1:24: a node's name must be text, got a list"},
    {"kernel: {sum: [{rbf: a, name: n}, {rbf: b, name: n}]}", "1:50: two nodes have the name 'n'"},
    {"kernel: {sum: [&k {rbf: a, name: n}, *k]}", "1:34: two nodes have the name 'n', since an alias"},
    {"kernel: {sum: [{rbf: a, name: kernel.1}, rq]}", "1:31: two nodes have the name 'kernel.1'"},
    {"kernel: {rbf: a, lengthscale: -2}", "1:31: lengthscale must be positive, got -2"},
    {"kernel: {rbf: a, lengthscale: .inf}", "1:31: lengthscale must be finite"},
    {"kernel: {rbf: a, lengthscale: .nan}", "1:31: lengthscale must be a number, got .nan"},
    {"kernel: {rbf: , lengthscale: [1, 2, 3]}",
     "1:30: lengthscale needs one value for each of 2 inputs, got 3"},
    {"kernel: {rbf: , ard: false, lengthscale: [1, 2]}",
     "1:42: lengthscale takes one value here, got a list of 2"},
    {"kernel: {rbf: , ard: false, lengthscale: {value: 1, units: own}}",
     "1:50: kernel.lengthscale serves inputs with different"},
    {"kernel: {mix: [rbf, rq], weights: [1, 3]}", "1:36: weights must sum to 1, but these come to 4"},
    {"kernel: {mix: [rbf, rq], weights: [1, auto]}",
     "1:36: weights must sum to 1, but these come to 1 without"},
    {"kernel: {mix: [rbf, rq], weights: {bounds: [0, 1]}}", "1:44: weights take no bounds"},
    {"kernel: {mix: [rbf, rq], weights: {prior: {dirichlet: [1]}}}",
     "1:55: dirichlet needs one value for each of 2 children"},
    {"kernel: {mix: [rbf, rq], weights: {prior: {dirichlet: 0}}}", "1:55: a concentration must be positive"},
    {"noise: -1", "1:8: noise must be positive, got -1"},
    {"noise: 0", "1:8: a fitted noise must start above 0"},
    {"noise: {sd: -1}", "1:13: noise.sd must be positive"},
    {"noise: {sd: 1e200}", "1:13: noise is too large or small"},
    {"noise: {sd: 1, value: 1}", "1:13: noise takes either a value"},
    {"mean: {sd: 1}", "1:8: unknown key 'sd' in mean"},
    {"noise: {value: 5, bounds: [1, 2]}", "1:16: noise starts at 5, outside its bounds [1, 2]"},
    {"noise: {sd: 1, bounds: [1, 2]}",
     "1:13: noise starts at 0.25, outside its bounds [1, 2] in normalized units"},
    {"noise: {bounds: 2}", "1:17: bounds must be two numbers"},
    {"noise: {bounds: [2, 1]}", "1:17: bounds must be [low, high] with low below high"},
    {"noise: {bounds: [-1, 1]}", "1:17: noise is positive, so its bounds cannot be [-1, 1]"},
    {"noise: {prior: gamma}", "1:16: a prior is one family"},
    {"noise: {prior: {gama: [1, 1]}}", "1:17: unknown family 'gama' in a prior; did you mean 'gamma'?"},
    {"noise: {prior: {gamma: 1}}", "1:24: gamma takes [shape, rate]"},
    {"noise: {prior: {lognormal: [-1, 0]}}", "1:33: a lognormal prior's sigma must be positive"},
    {"noise: {prior: {dirichlet: 1}}", "1:28: a dirichlet prior is for weights, not for noise"},
    {"mean: {prior: {lognormal: [0, 1]}}",
     "1:15: the lognormal prior of mean rules out its starting value, 0"},
    {"defaults: {periode: 1}", "1:12: unknown key 'periode' in defaults; did you mean 'period'?"},
    {"defaults: {alpha: -1}", "1:19: alpha must be positive"},
    {"goal: minimise", "1:7: unknown value 'minimise' in goal; did you mean 'minimize'?"},
    {"space: {}", "1:8: space must have 1 to 2000 settings"},
    {"space: {a: [0, 1]}", "1:12: space.a must be {range: [low, high]} or {choices: [a, b]}"},
    {"space: {a: {range: [1]}}", "1:20: space.a.range must be two numbers"},
    {"space: {a: {range: [1, 1]}}", "1:20: space.a.range must be [low, high] with low below high"},
    {"space: {a: {range: [0, 1], log: true}}", "1:20: space.a has log: true, so its range must be positive"},
    {"space: {a: {range: [0, 1.5], integer: true}}", "1:20: space.a has integer: true, so its range"},
    {"space: {a: {range: [0, 9], integer: true, step: 0.5}}", "1:49: space.a has integer: true, so its step"},
    {"space: {a: {range: [0, 1], step: 2}}", "1:34: space.a.step is wider than its range"},
    {"space: {a: {choices: []}}", "1:22: space.a.choices must be a list of 1 to"},
    {"space: {a: {choices: [true, True]}}", "1:29: the choice 'True' is repeated"},
    {"space: {a: {choices: [x], log: true}}",
     "1:32: space.a has choices that are not all different numbers, so it cannot have 'log'"},
    {"space: {a: {choices: [0, 1], log: true}}",
     "1:35: space.a has log: true, so its choices must be positive"},
    {"space: {a: {choices: [1, 2], step: 1}}", "1:36: space.a has choices, so it cannot have 'step'"},
    {"goal: {y: {near: 7}}", "1:11: goal.y must be minimize, maximize or {match: NUMBER}"},
    {"constraints: {t: {equals: 1, max: 2}}",
     "1:27: constraints.t has equals, so it cannot have a min or a max"},
    {"space: {kind: {choices: [red], when: {knid: red}}}",
     "1:39: unknown setting 'knid' in when; did you mean 'kind'?"},
    {"space: {kind: {choices: [red], when: {kind: rad}}}",
     "1:45: unknown choice 'rad' in kind; did you mean 'red'?"},
    {"space: {kind: {choices: [red], when: {kind: red}}}", "1:9: through `when`, 'kind' depends on itself"},
    {"space: {a: {range: [0, 9]}, b: {range: [0, 1], when: {a: 1}}}",
     "1:58: `when` needs a setting with choices"},
    {"space: {a: {range: [0, 9], step: 3}, b: {range: [0, 1], when: {a: 1}}}",
     "1:67: 'a' never takes the value 1"},
    {"constraints: {b: {}}", "1:18: constraints.b needs a min or a max"},
    {"constraints: {b: {min: 2, max: 1}}", "1:18: the min of constraints.b must be below its max"},
    {"{space: {a: {range: [0, 1]}}, constraints: {a: {max: 1}}}",
     "1:45: constraints are on measured columns"},
};

static void refusal(gpfit_error *error, const char *yaml) {
    definition *made;
    *error = (gpfit_error)GPFIT_INIT(gpfit_error);
    if (try_definition(&made, yaml, small_table(), NULL, error) != GPFIT_BAD_INPUT)
        snprintf(error->message, sizeof error->message, "not refused");
    definition_free(made);
}

static void each_mistake_is_named_at_its_place(void **state) {
    (void)state;
    int wrong = 0;
    for (size_t i = 0; i < COUNT(mistakes); i++) {
        char expected[256];
        snprintf(expected, sizeof expected, "m.yaml:%s", mistakes[i].message);
        gpfit_error error;
        refusal(&error, mistakes[i].yaml);
        if (strncmp(error.message, expected, strlen(expected)) != 0) {
            print_error("%s\n  gave   %s\n  wanted %s\n", mistakes[i].yaml, error.message, expected);
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
}

static void assert_refused(const char *yaml, const char *cause) {
    gpfit_error error;
    refusal(&error, yaml);
    if (!strstr(error.message, cause))
        fail_msg("'%s' lacks '%s'", error.message, cause);
}

static void mistakes_that_only_the_table_shows(void **state) {
    (void)state;
    assert_refused("kernel: {hamming: kinds}", "'kind'");
    assert_refused("data: {ignore: [a, b, kind]}", "there is no input to model 'y' by");
}

static void assert_nesting_refused(const char *open, const char *close, int depth, const char *cause) {
    char *yaml = NULL;
    size_t length;
    FILE *stream = open_memstream(&yaml, &length);
    require(stream);
    fputs("kernel: ", stream);
    for (int i = 0; i <= 2 * depth; i++)
        fputs(i < depth ? open : i == depth ? "rbf" : close, stream);
    fclose(stream);
    assert_refused(yaml, cause);
    free(yaml);
}

/* A sum whose every item holds the one before it `copies` times. */
static void assert_aliases_refused(int levels, int copies, const char *cause) {
    char *yaml = NULL;
    size_t length;
    FILE *stream = open_memstream(&yaml, &length);
    require(stream);
    fputs("kernel:\n  sum:\n  - &k0 rbf\n", stream);
    for (int level = 1; level <= levels; level++) {
        fprintf(stream, "  - &k%d {sum: [", level);
        for (int i = 0; i < copies; i++)
            fprintf(stream, "*k%d, ", level - 1);
        fputs("]}\n", stream);
    }
    fclose(stream);
    assert_refused(yaml, cause);
    free(yaml);
}

static void limits_are_stated(void **state) {
    (void)state;
    assert_nesting_refused("[", "]", 100000, "nested at most 200 deep");
    assert_nesting_refused("{sum: [", "]}", 70, "kernel nodes may be nested at most 64 deep");
    assert_aliases_refused(30, 10, "the limit is 500000");
    assert_aliases_refused(150, 1, "nested at most 200 deep");
    assert_aliases_refused(4, 10, "over 10000 leaves");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_mistake_is_named_at_its_place),
                                       cmocka_unit_test(mistakes_that_only_the_table_shows),
                                       cmocka_unit_test(limits_are_stated)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
