# DATA=/path/with/images docker compose -f deploy/compose.yaml run --rm job run images --scheduler tls://scheduler:8786
# No port is published, and the containers speak TLS among themselves.
x-saljob: &saljob
  image: saljob
  pull_policy: never
  init: true
  user: ${OWNER:-1000:1000}
  volumes:
    - ${DATA:?set DATA to the folder that holds the images}:/data
    - tls:/tls
    - cache:/cache
  environment:
    - AWS_ACCESS_KEY_ID
    - AWS_SECRET_ACCESS_KEY
    - AWS_SESSION_TOKEN
    - AWS_REGION
    - AWS_ENDPOINT_URL
    - AWS_EC2_METADATA_DISABLED
    - GOOGLE_APPLICATION_CREDENTIALS
    - GOOGLE_SERVICE_ACCOUNT
    - GOOGLE_SERVICE_ACCOUNT_KEY
    - AZURE_STORAGE_ACCOUNT_NAME
    - AZURE_STORAGE_ACCOUNT_KEY
    - AZURE_STORAGE_SAS_KEY
    - AZURE_CLIENT_ID
    - AZURE_CLIENT_SECRET
    - AZURE_TENANT_ID
    - HF_ENDPOINT
    - SALJOB_BACKBONE

services:
  certificate:
    <<: *saljob
    # Only this service builds the image. Several that build one tag at once can fail.
    pull_policy: build
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    entrypoint: [/opt/saljob/deploy/make-certificate]

  scheduler:
    <<: *saljob
    entrypoint: [/opt/saljob/deploy/scheduler]
    depends_on:
      certificate:
        condition: service_completed_successfully
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/8786"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *saljob
    entrypoint: [/opt/saljob/deploy/worker, "tls://scheduler:8786", --nworkers, "1"]
    deploy:
      replicas: ${WORKERS:-4}
    depends_on:
      scheduler:
        condition: service_healthy

  job:
    <<: *saljob
    entrypoint: [/opt/saljob/deploy/with-tls, saljob]
    profiles: [job]
    depends_on: [worker]

volumes:
  tls:
  cache:
