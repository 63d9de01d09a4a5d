data: {target: ly, empty_inputs: fill, normalize: true}
features:
  ly: {log: y}
  f: {difference: [{mean: [a, {fill: [c, 2]}]}, {sum: [b, a]}]}
  p: {equals: [k, p]}
defaults:
  lengthscale: {value: 0.5, bounds: [1.0e-3, .inf], prior: {gamma: [3, 6]}}
kernel:
  sum:
    - &smooth {matern52: [f, p], lengthscale: [1, 2]}
    - {product: [*smooth, {hamming: k}, {periodic: day, period: 0.3}], name: mixed}
    - mix: [{rq: [a, b], each: true, alpha: 2}, constant, {linear: null, ard: false}]
      weights: {prior: {dirichlet: 2}}
      scale: {value: 2, units: own, fixed: true}
noise: {sd: 0.1}
mean: {prior: {normal: [0, 1]}}
priors: weak
