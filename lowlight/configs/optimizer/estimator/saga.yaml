_target_: lowlight.optim.SAGA
block_size: null  # the batch size; 1 is the paper's
max_table_gb: 2.0
max_pass: 512  # samples in a full pass at most, so that more data does not buy fewer steps
