# One image for every service. Build it from the top of the checkout, as compose.yaml does.

FROM node:22-slim AS web
WORKDIR /web
COPY frontend_api/web/package.json frontend_api/web/package-lock.json ./
RUN npm ci --no-audit --no-fund
COPY frontend_api/web ./
RUN npm run build

FROM python:3.13-slim AS dependencies
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore PYTHONUNBUFFERED=1
COPY requirements.txt /tmp/
# py-rattler only fetches programs for the native cluster.
RUN sed -i /^py-rattler/d /tmp/requirements.txt && pip install -r /tmp/requirements.txt

FROM dependencies AS package
WORKDIR /src
COPY . .
RUN rm -rf frontend_api/web
COPY --from=web /web/dist frontend_api/web/dist
RUN pip install --no-deps --prefix /package . && chmod -R a+rX /package ops

FROM dependencies AS app
# New volumes take their owner from these folders.
RUN useradd --uid 10001 --home-dir /data smarthome \
 && install -d -o smarthome /data /data/secrets /data/bus-secrets \
 && install -d -o 99 /data/haproxy
COPY --from=package /package /usr/local
COPY --from=package /src/ops/healthy.sh /usr/local/bin/
USER smarthome
WORKDIR /data
ENV SMARTHOME_DATA_DIR=/data
CMD ["smarthome", "--help"]

FROM dependencies AS load
COPY requirements-dev.txt /tmp/
RUN pip install -c /tmp/requirements-dev.txt locust websocket-client
