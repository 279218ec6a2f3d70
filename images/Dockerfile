# The image of a sandbox for which none is named. Glovebox's own code is mounted at run time and is in no image.
FROM docker.io/library/node:22-trixie-slim

RUN apt-get update \
  && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
    ca-certificates curl git openssh-client \
    file jq less patch procps ripgrep unzip xz-utils \
    build-essential pkg-config \
    python-is-python3 python3-dev python3-pip python3-venv \
    cargo golang-go \
  && rm -rf /var/lib/apt/lists/*

ENV LANG=C.UTF-8 PIP_BREAK_SYSTEM_PACKAGES=1
