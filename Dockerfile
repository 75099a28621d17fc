FROM python:3.12.11-slim-bookworm AS base
# LightGBM needs OpenMP.
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 && rm -r /var/lib/apt/lists/*

FROM base AS build
# "[train]" adds PyTorch, which learns context policies from traces.
ARG EXTRAS=""
COPY . /source
RUN python -m venv /opt/nextlook \
    && /opt/nextlook/bin/pip install --no-cache-dir -c /source/requirements.lock "/source${EXTRAS}"

FROM base
RUN useradd --uid 10001 --create-home --home-dir /var/lib/nextlook --shell /usr/sbin/nologin nextlook
COPY --from=build /opt/nextlook /opt/nextlook
ENV PATH=/opt/nextlook/bin:$PATH \
    NEXTLOOK_HOME=/var/lib/nextlook \
    NEXTLOOK_SERVER__HOST=0.0.0.0 \
    NUMBA_CACHE_DIR=/var/lib/nextlook/compiled
USER 10001
WORKDIR /var/lib/nextlook
EXPOSE 8780
HEALTHCHECK --interval=15s --timeout=10s --start-period=120s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8780/readyz')"]
ENTRYPOINT ["nextlook"]
CMD ["serve"]
