# The Kafka client needs a C++ compiler, make and perl, which this image has and the slim one lacks.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path crates/rushlane-cli --features kafka --root /installed

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /installed/bin/rushlane /usr/local/bin/
USER 65532
# Beyond loopback, serve needs RUSHLANE_STORE and RUSHLANE_KEYS.
ENV RUSHLANE_LISTEN=0.0.0.0:8711
EXPOSE 8711
ENTRYPOINT ["rushlane"]
CMD ["serve"]
