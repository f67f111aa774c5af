# @package stages.finetune
# The warm-up that this rate was tuned with. After a shorter one it ruins an untrained network.
warmup: 20
