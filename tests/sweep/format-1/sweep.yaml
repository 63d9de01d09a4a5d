# `out` is this sweep as format version 1 stored it. Never write it again: later formats get a folder beside it.
base:
  data: {file: data.csv, target: y}
  priors: weak
  fit: {starts: 2}
grid:
  kernel: {smooth: rbf, rough: matern12, bad: nonsense}
cv: {folds: 2, refit: true}
