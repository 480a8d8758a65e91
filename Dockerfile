FROM python:3.11-slim-bookworm AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
COPY . .
RUN pip install --constraint constraints.txt uv \
    && python -m venv /opt/commonbrain \
    && uv pip install --python /opt/commonbrain/bin/python --no-cache --compile-bytecode \
        --constraints constraints.txt --build-constraints constraints.txt --excludes commonbrain/unused.txt .

FROM python:3.11-slim-bookworm
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 brain \
    && useradd --uid 10001 --gid brain --create-home brain \
    && install --directory --owner brain --group brain --mode 0700 /data
COPY --from=build /opt/commonbrain /opt/commonbrain
ENV PATH=/opt/commonbrain/bin:$PATH \
    BRAIN_HOME=/data/home \
    BRAIN_CACHE=/data/cache \
    BRAIN_HOST=0.0.0.0 \
    BRAIN_PORT=8000 \
    BRAIN_IN_IMAGE=1
USER 10001:10001
WORKDIR /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=2m CMD ["python", "-P", "-m", "commonbrain.cli.healthy"]
CMD ["brain", "serve"]
