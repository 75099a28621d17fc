# Nextlook on one machine, with Kafka, Elasticsearch and Kibana. docs/deployment.md has the steps.
# Every port is on loopback, and traffic between the containers is not encrypted.
name: nextlook

x-confined: &confined
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-nextlook: &nextlook
  <<: *confined
  build: .
  init: true
  read_only: true
  tmpfs: [/tmp]
  volumes: ["home:/var/lib/nextlook"]
  stop_grace_period: 60s
  environment: &settings
    NEXTLOOK_SERVER__PUBLIC_URL: ${NEXTLOOK_PUBLIC_URL:-http://127.0.0.1:8780}
    NEXTLOOK_EMAIL__INTERNAL_DOMAINS: ${INTERNAL_DOMAINS:-}
    NEXTLOOK_KAFKA__BOOTSTRAP_SERVERS: kafka:9094
    NEXTLOOK_KAFKA__SECURITY_PROTOCOL: SASL_PLAINTEXT
    NEXTLOOK_KAFKA__SASL_MECHANISM: PLAIN
    NEXTLOOK_KAFKA__USERNAME: nextlook
    NEXTLOOK_KAFKA__PASSWORD: ${KAFKA_PASSWORD:?put it in .env}
    NEXTLOOK_ELASTICSEARCH__URL: http://elasticsearch:9200
    NEXTLOOK_ELASTICSEARCH__USERNAME: nextlook
    NEXTLOOK_ELASTICSEARCH__PASSWORD: ${STORE_PASSWORD:?put it in .env}
  depends_on:
    setup: {condition: service_completed_successfully}

x-training: &training
  <<: *nextlook
  build: {context: ., args: {EXTRAS: "[train]"}}

services:
  kafka:
    <<: *confined
    image: apache/kafka:4.4.0
    user: "1000"
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: BROKER
      # HOST is for shippers on this machine and INSIDE for containers. The two without a password stay in this one.
      KAFKA_LISTENERS: BROKER://localhost:9091,CONTROLLER://localhost:9093,HOST://:9092,INSIDE://:9094
      KAFKA_ADVERTISED_LISTENERS: BROKER://localhost:9091,HOST://127.0.0.1:9092,INSIDE://kafka:9094
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: BROKER:PLAINTEXT,CONTROLLER:PLAINTEXT,HOST:SASL_PLAINTEXT,INSIDE:SASL_PLAINTEXT
      KAFKA_SASL_ENABLED_MECHANISMS: PLAIN
      KAFKA_LISTENER_NAME_HOST_PLAIN_SASL_JAAS_CONFIG: &kafka-users >-
        org.apache.kafka.common.security.plain.PlainLoginModule required
        user_nextlook="${KAFKA_PASSWORD:?put it in .env}";
      KAFKA_LISTENER_NAME_INSIDE_PLAIN_SASL_JAAS_CONFIG: *kafka-users
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "localhost:9091", --list]
      interval: 30s
      timeout: 20s
      start_period: 90s

  elasticsearch:
    <<: *confined
    image: elasticsearch:8.19.6
    user: "1000:0"
    restart: unless-stopped
    ports: ["127.0.0.1:9200:9200"]
    volumes: ["elasticsearch:/usr/share/elasticsearch/data"]
    environment:
      discovery.type: single-node
      xpack.security.enabled: "true"
      xpack.security.http.ssl.enabled: "false"
      ES_JAVA_OPTS: -Xms2g -Xmx2g
      ELASTIC_PASSWORD: ${ELASTIC_PASSWORD:?put it in .env}
    healthcheck:
      test: [CMD-SHELL, 'curl -fsS -u "elastic:$$ELASTIC_PASSWORD" "localhost:9200/_cluster/health?wait_for_status=yellow&timeout=5s"']
      interval: 15s
      timeout: 10s
      start_period: 120s

  # Kibana and Nextlook each get an account, so that neither runs as the superuser.
  accounts:
    <<: *confined
    image: elasticsearch:8.19.6
    user: "1000:0"
    environment:
      ELASTIC_PASSWORD: ${ELASTIC_PASSWORD:?put it in .env}
      KIBANA_PASSWORD: ${KIBANA_PASSWORD:?put it in .env}
      STORE_PASSWORD: ${STORE_PASSWORD:?put it in .env}
    entrypoint: [bash, -euc]
    command:
      - |
        post() {
          curl -fsS -u "elastic:$$ELASTIC_PASSWORD" -H Content-Type:application/json -d "$$2" "elasticsearch:9200/_security/$$1"
        }
        post user/kibana_system/_password "{\"password\": \"$$KIBANA_PASSWORD\"}"
        post role/nextlook '{"cluster": ["monitor", "manage_index_templates"],
          "indices": [{"names": ["nextlook-*"], "privileges": ["create_index", "manage", "read", "write"]}]}'
        post user/nextlook "{\"password\": \"$$STORE_PASSWORD\", \"roles\": [\"nextlook\"]}"
    depends_on:
      elasticsearch: {condition: service_healthy}

  kibana:
    <<: *confined
    image: kibana:8.19.6
    user: "1000:0"
    restart: unless-stopped
    ports: ["127.0.0.1:5601:5601"]
    environment:
      ELASTICSEARCH_HOSTS: http://elasticsearch:9200
      ELASTICSEARCH_USERNAME: kibana_system
      ELASTICSEARCH_PASSWORD: ${KIBANA_PASSWORD:?put it in .env}
    healthcheck:
      test: [CMD, curl, -fsS, "localhost:5601/api/status"]
      interval: 15s
      timeout: 10s
      start_period: 300s
    depends_on:
      accounts: {condition: service_completed_successfully}

  setup:
    <<: *nextlook
    command: [setup]
    healthcheck: {disable: true}
    depends_on:
      kafka: {condition: service_healthy}
      accounts: {condition: service_completed_successfully}

  # Apart from `setup`, so that intake never waits for Kibana.
  dashboards:
    <<: *nextlook
    command: [setup]
    healthcheck: {disable: true}
    environment:
      <<: *settings
      NEXTLOOK_ELASTICSEARCH__KIBANA_URL: http://kibana:5601
      NEXTLOOK_ELASTICSEARCH__USERNAME: elastic
      NEXTLOOK_ELASTICSEARCH__PASSWORD: ${ELASTIC_PASSWORD:?put it in .env}
    depends_on:
      setup: {condition: service_completed_successfully}
      kibana: {condition: service_healthy}

  # It has the training libraries, because it runs the retraining schedule.
  service:
    <<: *training
    command: [serve]
    restart: unless-stopped
    ports: ["127.0.0.1:8780:8780"]

  worker:
    <<: *nextlook
    command: [worker, --port, "8780"]
    restart: unless-stopped
    deploy: {replicas: 2}

  retrain: &retrain
    <<: *training
    profiles: [jobs]
    entrypoint: [nextlook, retrain]
    command: [--help]
    healthcheck: {disable: true}

  retrain-gpu:
    <<: *retrain
    entrypoint: [nextlook, retrain, --device, cuda]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

volumes:
  home:
  kafka:
  elasticsearch:
