# A tour of the kernel language: every leaf, every way to combine them, and every prior.
# It is a reference to copy from, not a good model of these trials.
data:
  file: ../datasets/digits-trials.csv
  target: error_rate
  log: [learning_rate, weight_decay, batch_size]

defaults:
  lengthscale: {value: 0.6, prior: {lognormal: [0, 1]}}

kernel:
  sum:
    - {name: level, constant: null, scale: 0.5}
    - {name: slopes, linear: [epochs, layers], lengthscale: [2, 4], scale: none}
    - name: training
      scale: {value: 0.8, prior: {half_cauchy: 2}}
      product:
        - hamming: [optimizer, activation]
        - {matern52: [learning_rate, batch_size], ard: false}
        - weights: {value: [0.5, 0.3, 0.2], prior: {dirichlet: [4, 3, 2]}}
          mix:
            - matern32: input_scale
            - {rq: [layers, width1], alpha: {value: 2, prior: {gamma: [2, 1]}}}
            - {periodic: epochs, period: {value: 50, bounds: [10, 200]}}
    - {name: regularizers, rbf: [weight_decay, input_noise], each: true, scale: 0.05}
    - {name: rough, matern12: learning_rate, scale: 0.05, lengthscale: {value: 0.25, fixed: true}}

noise: 0.1
mean: {value: 0, prior: {normal: [0, 1]}}
