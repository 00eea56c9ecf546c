apiVersion: 1
providers:
  - name: mastery
    folder: Mastery
    type: file
    options:
      path: /etc/grafana/dashboards
