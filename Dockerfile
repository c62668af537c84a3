FROM python:3.14-slim

# TORCH_INDEX is where torch comes from. Its default build brings its own CUDA libraries.
ARG TORCH_INDEX=""
# Triton builds its launchers with a C compiler, at run time.
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /opt/inductdb
COPY constraints.txt .
RUN pip install --no-cache-dir -c constraints.txt ${TORCH_INDEX:+--index-url $TORCH_INDEX --no-deps} torch
COPY . .
RUN pip install --no-cache-dir -c constraints.txt ".[neural]"

RUN useradd --create-home --uid 1000 inductdb && install -d -o inductdb /cache
USER inductdb
WORKDIR /home/inductdb
ENV INDUCTDB_HOME=/cache HF_HOME=/cache/huggingface
CMD ["inductdb", "worker"]
