data: {file: /tmp/example/data.csv, target: y}
priors: weak
fit: {starts: 2}
kernel: nonsense
