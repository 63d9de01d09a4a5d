# Does a network's loss carry over to a depth that the model has not seen? Runs with the same number
# of layers are held out together, and that column is no input:
#     gpfit cv configs/grouped.yaml --refit -o held-out.csv
data:
  file: ../datasets/digits-trials.csv
  target: loss
  transform: log
  group: layers
  inputs: [optimizer, activation, learning_rate, batch_size, epochs, weight_decay, input_scale]
  log: [learning_rate, batch_size, weight_decay, input_scale]
fit: {starts: 1}
