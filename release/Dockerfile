# Runs sluice dev. Build it in an unpacked Linux archive: docker build -t sluice .
FROM debian:trixie-slim
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates libstdc++6 \
  && rm -rf /var/lib/apt/lists/* \
  && useradd --create-home sluice \
  && install -d -o sluice /work
COPY sluice /usr/local/bin/
COPY LICENSE THIRD_PARTY_LICENSES /usr/local/share/doc/sluice/
USER sluice
WORKDIR /work
# A published port does not reach the container's loopback.
ENV SLUICE_LISTEN=0.0.0.0
EXPOSE 8480-8484
ENTRYPOINT ["sluice"]
CMD ["dev"]
