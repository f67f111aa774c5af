# @package model
metered: true
