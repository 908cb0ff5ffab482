# Serves an index with no network. See docs/running.md.
FROM python:3.11-slim AS build

RUN python -m venv /opt/poetry \
    && /opt/poetry/bin/pip install --no-cache-dir 'poetry>=2.2,<3' \
    && python -m venv /opt/gfmrag
ENV VIRTUAL_ENV=/opt/gfmrag HF_HOME=/opt/models POETRY_KEYRING_ENABLED=false
WORKDIR /src

# The server's user cannot write bytecode, so it is compiled here.
COPY pyproject.toml poetry.lock README.md LICENSE ./
RUN /opt/poetry/bin/poetry install --only main --extras "serve mcp" --no-root --compile --no-interaction

COPY gfmrag gfmrag
COPY scripts/fetch_models.py scripts/
RUN /opt/gfmrag/bin/pip install --no-cache-dir --no-deps . \
    && /opt/gfmrag/bin/python scripts/fetch_models.py \
    && chmod -R a+rX /opt/gfmrag /opt/models/hub


FROM python:3.11-slim

RUN useradd --uid 1000 --create-home gfmrag && install -d -o gfmrag -g gfmrag /data
COPY --from=build /opt/models/hub /opt/models/hub
COPY --from=build /opt/gfmrag /opt/gfmrag
ENV PATH=/opt/gfmrag/bin:$PATH HF_HOME=/opt/models HF_HUB_OFFLINE=1 GFMRAG_INDEX=/data/index

USER 1000:1000
WORKDIR /data
VOLUME /data
EXPOSE 8765
HEALTHCHECK --start-period=60s --timeout=10s \
    CMD ["python", "-c", "import sys, http.client as h; c = h.HTTPConnection('127.0.0.1', 8765); c.request('GET', '/health'); sys.exit(c.getresponse().status != 200)"]

# On this address, the server refuses to start without a key.
ENTRYPOINT ["gfmrag"]
CMD ["serve", "--host", "0.0.0.0"]
