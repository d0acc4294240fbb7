apiVersion: 1
providers:
  - name: smarthome
    options: {path: /etc/grafana/provisioning/dashboards}
