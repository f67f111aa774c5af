# @package _global_
logger: null
