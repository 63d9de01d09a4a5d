# Where to train next, given the 320 runs of digits-trials.csv:  gpfit suggest configs/tuning.yaml -n 4
#
# For a search of your own, point data.file at a new file and add --append, or use gpfit optimize.
data: {file: ../datasets/digits-trials.csv, target: loss, transform: log}
goal: minimize
constraints:
  seconds: {max: 1}
space:
  optimizer: {choices: [adam, sgd]}
  learning_rate: {range: [3.0e-4, 0.1], log: true}
  batch_size: {range: [16, 256], log: true, integer: true}
  epochs: {range: [4, 30], integer: true}
  weight_decay: {range: [1.0e-6, 1], log: true}
  input_noise: {range: [0, 0.3], step: 0.01}
  input_scale: {range: [0.5, 8], log: true}
  momentum: {range: [0.3, 0.98], when: {optimizer: sgd}}
  nesterov: {choices: [true, false], when: {optimizer: sgd}}
  beta1: {range: [0.5, 0.98], when: {optimizer: adam}}
  beta2: {range: [0.9, 0.999], when: {optimizer: adam}}
  epsilon: {range: [1.0e-9, 1.0e-3], log: true, when: {optimizer: adam}}
  activation: {choices: [relu, tanh, logistic]}
  layers: {range: [1, 3], integer: true}
  width1: {range: [12, 128], log: true, integer: true}
  width2: {range: [12, 128], log: true, integer: true, when: {layers: [2, 3]}}
  width3: {range: [12, 128], log: true, integer: true, when: {layers: 3}}
