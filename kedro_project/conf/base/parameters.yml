# A dataset's dataset.yml overrides these, and `kedro run --params` overrides both.
target: null # the column to predict; without one, no model is trained
task: null # regression or classification; left out, it follows from the target
drop: [] # columns to leave out

seed: 0
holdout_fraction: 0.2
holdout: auto # random never holds out by time or by group, even where random rows flatter the score
holdout_by: null # a date column: hold out the latest rows
holdout_groups: null # a column such as patient: hold out whole groups
compare_with_trees: true # also score boosted trees on the same rows

training:
  epochs: 100 # at most: it stops once the validation rows no longer gain
  patience: 8
  batches_per_epoch: 20
  batch_size: 128
  learning_rate: 0.003
  weight_decay: 0.01
  members: 8 # networks whose predictions are averaged
  width: 64
  dropout: 0.1
  bins: 16 # pieces that each number column is cut into
  balance_classes: false # true finds more of the rare classes, and fewer of the common ones
