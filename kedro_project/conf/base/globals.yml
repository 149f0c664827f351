# Defaults for `kedro run --params dataset=x,data_dir=/some/folder`.
dataset: example_dataset
data_dir: data
