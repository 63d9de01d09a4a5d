data: {target: y, ignore: [c], log: [a], noise_variance: v, transform: log}
fit: {starts: 2, seed: 1, max_iterations: 5}
