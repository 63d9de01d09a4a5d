# How the error falls with more rows. Each size is a group of its own, in which the kernels are ranked.
#     gpfit sweep configs/learning-curve.yaml -o curve
base:
  data: {file: ../datasets/friedman-2000.csv, target: y}
  priors: weak
grid:
  data.rows: [25, 50, 100, 200]
  kernel: [rbf, matern32]
rank_by: loo_rmse
