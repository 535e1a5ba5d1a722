# From the repository's root:
#   docker build -f deploy/Dockerfile -t hookflash .                                   the reference call centre
#   docker build -f deploy/Dockerfile -t hookflash --build-context project=../mine .   your own project

FROM scratch AS project

FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/hookflash
COPY . /source
RUN /opt/hookflash/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[local,postgres,sip]"

FROM python:3.11-slim-bookworm
COPY --from=build /opt/hookflash /opt/hookflash
ENV PATH=/opt/hookflash/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    ORT_DISABLE_TELEMETRY=1 \
    HF_HOME=/opt/models \
    HOOKFLASH_DATA_DIR=/data
RUN useradd --uid 10001 --user-group --no-create-home hookflash \
    && install -d -o hookflash -g hookflash /opt/models /data
WORKDIR /app

USER 10001:10001
COPY deploy/fetch_models.py /opt/fetch_models.py
ARG HOOKFLASH_STT
ARG HOOKFLASH_VOICES
ENV HOOKFLASH_STT=$HOOKFLASH_STT HOOKFLASH_VOICES=$HOOKFLASH_VOICES
RUN HOOKFLASH_DATA_DIR=/tmp/unused python /opt/fetch_models.py

# Hidden files stay out: a project's .env and .hookflash hold its secrets and its records.
USER root
RUN --mount=from=project,target=/project \
    tar -C /project --exclude='.[!/]*' -cf - . | tar --no-same-owner -xf - \
    && chmod -R a+rX /app \
    && if [ -f requirements.txt ]; then pip install --no-cache-dir --requirement requirements.txt; fi

USER 10001:10001
EXPOSE 8080 8081
ENTRYPOINT ["hookflash"]
CMD ["serve", "--host", "0.0.0.0"]
