# The Rust sandbox: the release's compiler, and Python for the supervisor.
# docker build --quiet - < deploy/rust.Dockerfile    prints the value for RUST_DOCKER_IMAGE.
FROM rust:1.89.0-slim-bookworm
RUN apt-get update && apt-get install --yes --no-install-recommends python3 && rm -rf /var/lib/apt/lists/*
