# Build from the repository's root: docker build -f deploy/Dockerfile -t alogd .

FROM golang:1.26.10-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN --mount=type=cache,target=/root/.cache/go-build scripts/stage.sh /out

# The embedded store links to glibc and libstdc++, so this is the Debian release that built it.
FROM debian:12.15-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl libstdc++6 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /var/lib/alogd --shell /usr/sbin/nologin alogd \
    && install -d -m 0700 -o alogd -g alogd /var/lib/alogd
COPY --from=build /out/alogd /usr/local/bin/
COPY --from=build /out/LICENSE /out/THIRD_PARTY_LICENSES /usr/share/doc/alogd/

USER 10001:10001
WORKDIR /var/lib/alogd
VOLUME /var/lib/alogd
EXPOSE 8080 8081
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["curl", "-fsS", "http://127.0.0.1:8081/readyz"]
ENTRYPOINT ["alogd"]
# It refuses to start without ALOGD_ADMIN_PASSWORD or ALOGD_ADMIN_TOKEN.
CMD ["serve", "--listen", ":8080", "--admin", ":8081"]
