# docker build -t lowlight .                     for CPUs
# docker build -t lowlight --target cuda .       for NVIDIA GPUs
# docs/reproducing.md has the rest.
FROM python:3.14.8-slim-bookworm AS base

# compile=true generates C++ for a CPU, and a C launcher for a GPU.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home --uid 1000 lowlight \
    && install --directory --mode 1777 /lowlight /lowlight/data /lowlight/weights /lowlight/runs
ENV PATH=/opt/lowlight/bin:$PATH
COPY docker/constraints.txt docker/install.sh /src/docker/

# The index of PyTorch's CPU-only wheels, if any. Without it torch is the CUDA build, which also runs on CPUs.
ARG TORCH_INDEX=""
RUN sh /src/docker/install.sh torch /opt/lowlight "$TORCH_INDEX"
COPY pyproject.toml README.md LICENSE /src/
COPY lowlight /src/lowlight
RUN sh /src/docker/install.sh lowlight /opt/lowlight

# Records name the commit. USER and the caches let the image run under any --user.
ARG COMMIT=""
ENV LOWLIGHT_COMMIT=$COMMIT \
    USER=lowlight \
    HF_HOME=/lowlight/weights/huggingface \
    TORCH_HOME=/lowlight/weights/torch \
    TRITON_CACHE_DIR=/tmp/triton \
    MPLCONFIGDIR=/tmp/matplotlib
USER 1000
WORKDIR /lowlight
VOLUME ["/lowlight/data", "/lowlight/weights", "/lowlight/runs"]
ENTRYPOINT ["lowlight"]
CMD ["--help"]

FROM base AS cuda
# torch's wheels bring CUDA's libraries, and the host's container toolkit brings the driver.
ENV NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM base AS cpu
ENV CUDA_VISIBLE_DEVICES=""
