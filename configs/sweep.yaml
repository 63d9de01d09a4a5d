# Which kernel suits small.yaml's data, and does each input need its own lengthscale?
#     gpfit sweep configs/sweep.yaml -o kernels
base: small.yaml
grid:
  kernel:
    smooth: {rbf: null}
    middling: {matern52: null}
    rough: {matern12: null}
    additive: {sum: [{rbf: null, each: true}]}
    shared lengthscale: {rbf: null, ard: false}
  priors: [none, weak]
cv: {folds: 5, refit: true}
slurm: {time: "10:00"}  # read only with --slurm
