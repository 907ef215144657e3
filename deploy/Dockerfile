# From the checkout's root: docker build -f deploy/Dockerfile -t seam .
FROM mambaorg/micromamba:2-debian12-slim AS build
USER root
RUN apt-get update && apt-get install -y --no-install-recommends make && rm -rf /var/lib/apt/lists/*
WORKDIR /src
COPY tools tools
RUN tools/ensure-env toolchain
COPY . .
RUN make install PREFIX=/opt/seam

FROM debian:12-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 10001 seam && install -d -o seam -m 0770 /var/lib/seam
COPY --from=build /opt/seam /usr/local
USER 10001
VOLUME /var/lib/seam
EXPOSE 10000
ENTRYPOINT ["seam"]
CMD ["serve", "--config", "/etc/seam/seam.toml"]
