# Monthly CO2 at Mauna Loa, with the kernel and starting values that Rasmussen and Williams
# published (Gaussian Processes for Machine Learning, 2006, section 5.4.3). Values are in ppm and years.
data:
  file: ../datasets/co2.csv
  target: co2
  normalize: false
  standardize: false

kernel:
  sum:
    - {name: trend, rbf: year, scale: 4356, lengthscale: 67}
    - name: seasons # a yearly cycle whose shape may drift
      scale: 5.76
      product:
        - {rbf: year, lengthscale: 90}
        - {periodic: year, lengthscale: 1.3, period: {value: 1, fixed: true}}
    - {name: irregular, rq: year, scale: 0.4356, lengthscale: 1.2, alpha: 0.78}
    - {name: weather, rbf: year, scale: 0.0324, lengthscale: 0.134}

noise: 0.0361
mean: {value: 339.8226, fixed: true}
