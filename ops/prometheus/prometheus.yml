global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # Docker's DNS lists every replica, so scaling needs no edit here.
  - job_name: smarthome
    dns_sd_configs:
      - {names: [web, gateway, worker], type: A, port: 9100, refresh_interval: 15s}

  - job_name: haproxy
    # Most of its 96 slots for replicas are empty.
    params: {no-maint: ["true"]}
    static_configs:
      - targets: ["haproxy:9100"]

  - job_name: rabbitmq
    static_configs:
      - targets: ["broker-master:15692", "broker-standby:15692"]
