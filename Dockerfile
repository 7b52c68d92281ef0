# Any Debian-based image with Rust 1.95, a C compiler and CA roots.
ARG BUILDER=rust:1.95-bookworm

FROM ${BUILDER} AS build
WORKDIR /src
COPY . .
# Only the last link is static, because procedural macros cannot be.
RUN cargo rustc --locked --release --bin tenure -- -C target-feature=+crt-static

FROM scratch
LABEL org.opencontainers.image.title="tenure" \
      org.opencontainers.image.description="Leader election for Kubernetes workloads, on Redis" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /src/target/release/tenure /tenure
USER 65532:65532
ENTRYPOINT ["/tenure"]
