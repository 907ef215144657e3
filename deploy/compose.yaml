# seam in front of one Spark, for a trial on one machine.
#   docker compose -f deploy/compose.yaml up --build
#   beeline -u jdbc:hive2://127.0.0.1:10000/default
#   docker compose -f deploy/compose.yaml exec seam seam admin status
name: seam

services:
  spark:
    image: apache/spark:4.1.2
    # Both services move the warehouse's files, so they run as one user, which must be able to write a new volume.
    user: root
    working_dir: /data
    command:
      - /opt/spark/bin/spark-submit
      - --class=org.apache.spark.sql.hive.thriftserver.HiveThriftServer2
      - --conf=spark.sql.warehouse.dir=/data/warehouse
      - spark-internal
      - --hiveconf
      - hive.server2.thrift.port=10001
      - --hiveconf
      - hive.server2.enable.doAs=false
    volumes: [data:/data]
    healthcheck:
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/10001"]
      interval: 10s
      start_period: 2m

  seam:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    user: root
    command:
      - serve
      - --listen=0.0.0.0:10000
      - --engine=spark:10001
      - --state-dir=/var/lib/seam
      - --grpc=127.0.0.1:10090
    ports: ["127.0.0.1:10000:10000"]
    volumes: [data:/data, state:/var/lib/seam]
    stop_grace_period: 45s
    depends_on:
      spark:
        condition: service_healthy

volumes:
  data:
  state:
