# @package optimizer
lr: 0.003
