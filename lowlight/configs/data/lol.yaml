# The paired folders under data.root or, without it, LOL.
source:
  _target_: lowlight.data.lol.lol_or_root
  root: ${data.root}
  download_dir: data
  url: https://huggingface.co/datasets/geekyrakshit/LoL-Dataset/resolve/main/lol_dataset.zip
  sha256: 419fddc48958cd0f5599939ee0248852a37ceb8bb738c9b9525e95b25a89de9a
