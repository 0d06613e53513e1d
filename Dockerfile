FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    cargo build --release --locked --package rowlift && cp target/release/rowlift /usr/local/bin/

FROM debian:bookworm-slim
# curl is for the health check of `rowlift api`.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates curl && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 10001 --home-dir /var/lib/rowlift rowlift \
    && install -d -o rowlift -g rowlift -m 700 /var/lib/rowlift /var/lib/rowlift/files
COPY --from=build /usr/local/bin/rowlift /usr/local/bin/
USER rowlift
WORKDIR /var/lib/rowlift
ENV ROWLIFT_FILES=/var/lib/rowlift/files ROWLIFT_LISTEN=0.0.0.0:8420
EXPOSE 8420
ENTRYPOINT ["rowlift"]
CMD ["up"]
