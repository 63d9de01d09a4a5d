# Mauna Loa's two columns and nothing more, for a search to find the trend and the seasons in:
#     gpfit find-kernel configs/co2-search.yaml -o found.yaml
data:
  file: ../datasets/co2.csv
  target: co2
