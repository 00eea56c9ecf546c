global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files:
  - recording.yml
  - alerts.yml

scrape_configs:
  # Each worker is a target of its own. Through a load balancer their counters would be mixed up.
  - job_name: mastery
    dns_sd_configs:
      # Compose's service. On Kubernetes it is mastery-workers.<namespace>.svc.cluster.local.
      - names: [worker]
        type: A
        port: 6066
