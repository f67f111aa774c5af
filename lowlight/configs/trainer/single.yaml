accelerator: auto  # cuda where present, otherwise cpu
devices: 1         # processes to start; under torchrun or srun, theirs count instead
num_nodes: 1       # above 1 needs torchrun or srun
timeout: 600       # seconds to wait for a silent rank
