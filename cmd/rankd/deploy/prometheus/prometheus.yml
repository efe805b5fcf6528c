# Give each rankd cluster a job of its own, whose name starts with "rankd". The alerts and the dashboard group by it.
# With sharding, each group is such a cluster: rankd-g1, rankd-g2 and so on.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: rankd
    # Each target is the --http-addr of one node. A listed node that is gone still has up == 0, where a discovered one
    # would vanish. These are the pods of the StatefulSet in the namespace "default".
    static_configs:
      - targets:
          - rankd-0.rankd-nodes.default.svc:8379
          - rankd-1.rankd-nodes.default.svc:8379
          - rankd-2.rankd-nodes.default.svc:8379
