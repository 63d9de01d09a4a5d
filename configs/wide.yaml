# The held-out loss of a small network against its 17 settings, over 320 real training runs.
#
# The kernel has 50 leaves. It lets the fit decide, group by group, whether settings act one at a
# time or together: the fitted weights of each mix give the answer.
data:
  file: ../datasets/digits-trials.csv
  target: loss
  transform: log
  ignore: [trial, error_rate, seconds]
  log: [learning_rate, batch_size, weight_decay, input_scale, epsilon, width1, width2, width3]
  empty_inputs: fill # momentum, the betas and the later widths exist only in some runs

defaults:
  scale: {prior: {lognormal: [-1, 1]}}
  lengthscale: {value: 0.7, prior: {lognormal: [0, 1]}}
  weights: {prior: {dirichlet: 2}}

kernel:
  sum:
    - name: alone # what each setting does by itself
      scale: 0.3
      mix:
        - matern52:
            [learning_rate, batch_size, epochs, weight_decay, input_noise, input_scale, layers, width1]
          each: true
        - {hamming: [optimizer, activation], each: true}

    - name: progress # how far training gets
      scale: 0.3
      product:
        - hamming: optimizer
        - &steps
          mix:
            - {matern52: [learning_rate, batch_size, epochs], each: true}
            - matern52: [learning_rate, batch_size, epochs]
        - &solver
          mix:
            - product: [{matern52: momentum}, {hamming: nesterov}]
            - {matern32: [beta1, beta2, epsilon], each: true}
            - matern32: [beta1, beta2, epsilon]

    - name: capacity # what the network can hold
      scale: 0.1
      product:
        - hamming: activation
        - &shape
          mix:
            - {matern52: [layers, width1, width2, width3], each: true}
            - matern52: [layers, width1, width2, width3]

    - name: together
      scale: 0.3
      product:
        - hamming: [optimizer, activation]
        - matern52: [learning_rate, input_scale, layers]
        - *steps
        - *solver
        - *shape
        - mix:
            - {matern52: [weight_decay, input_noise, input_scale], each: true}
            - matern52: [weight_decay, input_noise, input_scale]
            - constant: null
            - rq: [learning_rate, weight_decay]

noise: {value: 0.02, prior: {lognormal: [-4, 1.5]}}
