_out: data/out/${runtime_params:dataset}

orders:
  type: pandas.CSVDataset
  filepath: data/incoming/${runtime_params:dataset}.csv

rates:
  type: json.JSONDataset
  filepath: data/rates.json

"{name}_table":
  type: pandas.ParquetDataset
  filepath: ${_out}/{name}.parquet

by_item:
  type: partitions.PartitionedDataset
  path: ${_out}/items
  dataset: pandas.CSVDataset
  filename_suffix: .csv
  overwrite: true

total:
  type: pickle.PickleDataset
  filepath: ${_out}/total.pkl
  versioned: true

receipt:
  type: shops.receipt.Receipt
  filepath: ${_out}/receipt.txt

figures:
  type: json.JSONDataset
  filepath: ${_out}/metrics.json
