# 100 rows of Friedman's first function: a Matern 5/2 with a lengthscale for each of 6 inputs.
data: {file: ../datasets/friedman-100.csv, target: y}
kernel: {matern52: null, scale: 1, lengthscale: 1}
noise: 0.1
