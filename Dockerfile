FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN make build && mkdir /data

FROM scratch
COPY --from=build /src/bin/rankd /rankd
COPY --from=build --chown=65532:65532 /data /data
# For `rankd import --from rediss://...`.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
USER 65532:65532
# rankd refuses this address until it is given RANKD_REQUIREPASS. Export needs a temporary folder.
ENV RANKD_BIND=0.0.0.0 RANKD_DIR=/data/node TMPDIR=/data
VOLUME /data
EXPOSE 6379
ENTRYPOINT ["/rankd"]
