# Build from the repository's top level: docker build -f .container/Dockerfile -t meshsite .
FROM debian:trixie-slim

# `meshsite backup` needs a pg_dump of the server's major version: keep this in step with compose.yaml.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates postgresql-client-17 python3-venv \
    && rm -rf /var/lib/apt/lists/*

# A new volume takes its owner and mode from the folder that it covers.
RUN useradd --uid 10001 --user-group --create-home meshsite \
    && install -d -o meshsite -g meshsite -m 700 /data /cache

COPY . /usr/src/meshsite
RUN python3 -m venv /opt/meshsite \
    && /opt/meshsite/bin/pip install --no-cache-dir --only-binary :all: /usr/src/meshsite

ENV PATH=/opt/meshsite/bin:$PATH \
    MESHSITE_HOME=/data \
    XDG_CACHE_HOME=/cache

# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /home/meshsite
VOLUME ["/data", "/cache"]
EXPOSE 8000

# http.client, because it ignores HTTP_PROXY. The start period covers the migrations of an upgrade.
HEALTHCHECK --interval=30s --timeout=15s --start-period=5m \
    CMD ["python3", "-c", "import http.client, sys; site = http.client.HTTPConnection('127.0.0.1', 8000); site.request('GET', '/healthz'); sys.exit(site.getresponse().status != 200)"]

CMD ["meshsite", "serve", "--host", "0.0.0.0", "--port", "8000"]
