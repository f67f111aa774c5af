# @package _global_
# table.yaml with the default recipe's batch size, and a smaller validation split, which `budget=cpu_long` scores often.
defaults: [table, _self_]

name: table_long
data:
  batch_size: 8
  held_out: 0.03
