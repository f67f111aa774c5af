#!/bin/sh
# The image's two install steps, at pinned versions. torch has a step of its own so that Docker caches it.
#   install.sh torch VENV [INDEX]
#   install.sh lowlight VENV
set -eu
source_dir=$(cd "$(dirname "$0")/.." && pwd)
pins=$source_dir/docker/constraints.txt

pip_install() {
    "$venv/bin/pip" install --no-cache-dir --disable-pip-version-check --constraint "$pins" "$@"
}

venv=$2
if [ "$1" = torch ]; then
    python -m venv "$venv"
    if [ -n "${3:-}" ]; then
        pip_install --no-deps --index-url "$3" torch torchvision
        # That build needs its own versions of CUDA's libraries. Under our pins of those, pip would replace it.
        grep -Ev '^(torch|torchvision|triton|cuda-[a-z]+|nvidia-[a-z0-9-]+)==' "$pins" > "$venv/constraints.txt"
        "$venv/bin/pip" freeze >> "$venv/constraints.txt"
    else
        cp "$pins" "$venv/constraints.txt"
    fi
    pins=$venv/constraints.txt
    pip_install torch torchvision setuptools
else
    pins=$venv/constraints.txt
    pip_install --no-build-isolation "${source_dir}[compare,jxl,onnx,raw,video]"
fi
