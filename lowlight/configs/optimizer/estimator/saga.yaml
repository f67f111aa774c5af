_target_: lowlight.optim.SAGA
block_size: null  # the batch size; 1 is the paper's
max_table_gb: 2.0
