# From the repository's root: docker build --file deploy/Dockerfile --tag cbr:0.1.0 .
ARG RUST_IMAGE=rust:1.100-bookworm

FROM $RUST_IMAGE AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /built
# Only the libraries that the program loads go with it.
RUN mkdir -p /image /store \
 && ldd /built/bin/cbr | grep -o '/[^ ]*' | xargs cp -L --parents --target-directory /image

FROM scratch
COPY --from=build /image /
COPY --from=build /usr/share/zoneinfo /usr/share/zoneinfo
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /store /var/lib/cbr
COPY --from=build /built/bin/cbr /usr/bin/
USER 65532:65532
# Below the mount point, because a volume's root is not private and may hold lost+found.
ENV CBR_STORE=/var/lib/cbr/store
EXPOSE 9227
ENTRYPOINT ["cbr"]
CMD ["watch", "--listen", "0.0.0.0:9227"]
