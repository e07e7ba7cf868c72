# From the repository's root: docker build --file deploy/Dockerfile --tag invigil .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path pipelines --root /opt/invigil && mkdir /results

# This image has the root certificates that TLS needs.
FROM buildpack-deps:bookworm-curl
COPY --from=build /opt/invigil/bin/invigil /usr/local/bin/
COPY --from=build --chown=10001:10001 /results /results
USER 10001:10001
ENTRYPOINT ["invigil"]
