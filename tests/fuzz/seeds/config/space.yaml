data: {target: y, empty_target: failed, empty_inputs: drop}
goal: minimize
space:
  a: {range: [1, 8], integer: true, log: true}
  b: {range: [0, 10], step: 0.5}
  k: {choices: [p, q]}
  c: {range: [0, 9], when: {k: q}}
constraints: {v: {max: 20}}
