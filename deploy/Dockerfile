# From the checkout: docker build -f deploy/Dockerfile -t saljob .
FROM python:3.14-slim

COPY pyproject.toml README.md /opt/saljob/
COPY saliency_lib /opt/saljob/saliency_lib
COPY jobs /opt/saljob/jobs
COPY deploy /opt/saljob/deploy
RUN pip install --no-cache-dir "/opt/saljob[cloud]" \
    && useradd --create-home --uid 1000 saljob \
    && install -d -m 1777 /tls /cache /data

ENV SALJOB_TLS=/tls XDG_CACHE_HOME=/cache
USER saljob
WORKDIR /data
ENTRYPOINT ["saljob"]
