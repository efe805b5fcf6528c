# Scenarios for `promtool test rules`. Each has a sample a minute, and says exactly which alerts fire at some times.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - name: a restart of a node and an election raise nothing
    interval: 1m
    input_series:
      - {series: 'up{job="rankd", instance="a"}', values: 1x30}
      - {series: 'rankd_raft_has_leader{job="rankd", instance="a"}', values: 1 1 0 1x27}
      - {series: 'rankd_loading{job="rankd", instance="a"}', values: 0x30}
      - {series: 'up{job="rankd", instance="b"}', values: 1 1 0 0 1x26}
      - {series: 'process_start_time_seconds{job="rankd", instance="b"}', values: 0 0 _ _ 240x26}
      - {series: 'rankd_raft_term{job="rankd", instance="a"}', values: 1 1 2x28}
      - {series: 'rankd_unavailable_replies_total{job="rankd", instance="a", code="TRYAGAIN"}', values: 0 0 50x28}
      - {series: 'rankd_memory_used_bytes{job="rankd", instance="a"}', values: 900x30}
      - {series: 'rankd_memory_limit_bytes{job="rankd", instance="a"}', values: 0x30}
      - {series: 'rankd_certificate_expiry_timestamp_seconds{job="rankd", instance="a", use="node"}', values: 2000000x30}
    promql_expr_test:
      - eval_time: 2m
        expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 3m
        expr: *firing
        exp_samples: []
      - eval_time: 4m
        expr: *firing
        exp_samples: []
      - eval_time: 8m
        expr: *firing
        exp_samples: []
      - eval_time: 20m
        expr: *firing
        exp_samples: []
  - name: all nodes are down
    interval: 1m
    input_series:
      - {series: 'up{job="rankd", instance="a"}', values: 1 0x30}
      - {series: 'rankd_raft_has_leader{job="rankd", instance="a"}', values: 1 stale}
      - {series: 'rankd_loading{job="rankd", instance="a"}', values: 0 stale}
    promql_expr_test:
      - eval_time: 1m
        expr: *firing
        exp_samples: []
      - eval_time: 2m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RankdUnavailable"}', value: 1}
      - eval_time: 4m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RankdNodeDown"}', value: 1}
          - {labels: '{alertname="RankdUnavailable"}', value: 1}
  - name: a single node never ends its load
    interval: 1m
    input_series:
      - {series: 'up{job="rankd", instance="a"}', values: 1x30}
      - {series: 'rankd_raft_has_leader{job="rankd", instance="a"}', values: 1x30}
      - {series: 'rankd_loading{job="rankd", instance="a"}', values: 1x30}
    promql_expr_test:
      - eval_time: 14m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RankdUnavailable"}', value: 1}
      - eval_time: 15m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RankdStuckLoading"}', value: 1}
          - {labels: '{alertname="RankdUnavailable"}', value: 1}
  - name: there is no target
    interval: 1m
    input_series:
      - {series: 'node_load1{job="rankd", instance="a"}', values: 1x30}
    promql_expr_test:
      - eval_time: 4m
        expr: *firing
        exp_samples: []
      - eval_time: 5m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RankdNotScraped"}', value: 1}
  - name: a member stays down through an election, and only a live one counts as lagging
    interval: 1m
    input_series:
      - {series: 'up{job="rankd", instance="a"}', values: 1x30}
      - {series: 'rankd_raft_has_leader{job="rankd", instance="a"}', values: 1x30}
      - {series: 'rankd_loading{job="rankd", instance="a"}', values: 0x30}
      - {series: 'rankd_raft_member_up{job="rankd", instance="a", node="c"}', values: 0 0 stale}
      - {series: 'rankd_raft_member_up{job="rankd", instance="b", node="c"}', values: _ _ 0x28}
      - {series: 'rankd_raft_member_lag_entries{job="rankd", instance="b", node="c"}', values: 5000x30}
      - {series: 'rankd_raft_member_up{job="rankd", instance="b", node="d"}', values: 1x30}
      - {series: 'rankd_raft_member_lag_entries{job="rankd", instance="b", node="d"}', values: 5000x30}
    promql_expr_test:
      - eval_time: 2m
        expr: *firing
        exp_samples: []
      - eval_time: 3m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RankdMemberDown"}', value: 1}
      - eval_time: 10m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RankdMemberDown"}', value: 1}
          - {labels: '{alertname="RankdMemberLagging"}', value: 1}
  - name: a node keeps restarting
    interval: 1m
    input_series:
      - {series: 'up{job="rankd", instance="a"}', values: 1x30}
      - {series: 'rankd_raft_has_leader{job="rankd", instance="a"}', values: 1x30}
      - {series: 'rankd_loading{job="rankd", instance="a"}', values: 0x30}
      - {series: 'rankd_raft_term{job="rankd", instance="a"}', values: 1+1x30}
      - {series: 'process_start_time_seconds{job="rankd", instance="a"}', values: 0+60x30}
      - {series: 'rankd_unavailable_replies_total{job="rankd", instance="a", code="UNKNOWN"}', values: 0+5x30}
    promql_expr_test:
      - eval_time: 3m
        expr: *firing
        exp_samples: []
      - eval_time: 4m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RankdRestarting"}', value: 1}
      - eval_time: 7m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RankdCommandsFailing"}', value: 1}
          - {labels: '{alertname="RankdFrequentElections"}', value: 1}
          - {labels: '{alertname="RankdRestarting"}', value: 1}
  - name: memory fills
    interval: 1m
    input_series:
      - {series: 'up{job="rankd", instance="a"}', values: 1x30}
      - {series: 'rankd_raft_has_leader{job="rankd", instance="a"}', values: 1x30}
      - {series: 'rankd_loading{job="rankd", instance="a"}', values: 0x30}
      - {series: 'rankd_memory_used_bytes{job="rankd", instance="a"}', values: 80 90x29}
      - {series: 'rankd_memory_limit_bytes{job="rankd", instance="a"}', values: 100x30}
      - {series: 'rankd_unavailable_replies_total{job="rankd", instance="a", code="OOM"}', values: 0x14 5+5x15}
    promql_expr_test:
      - eval_time: 10m
        expr: *firing
        exp_samples: []
      - eval_time: 11m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RankdMemoryHigh"}', value: 1}
      - eval_time: 19m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RankdMemoryHigh"}', value: 1}
          - {labels: '{alertname="RankdWritesRefused"}', value: 1}
  - name: memory is full, and all clients write through followers
    interval: 1m
    input_series:
      - {series: 'up{job="rankd", instance="a"}', values: 1x30}
      - {series: 'rankd_raft_has_leader{job="rankd", instance="a"}', values: 1x30}
      - {series: 'rankd_loading{job="rankd", instance="a"}', values: 0x30}
      - {series: 'rankd_memory_used_bytes{job="rankd", instance="a"}', values: 101x30}
      - {series: 'rankd_memory_limit_bytes{job="rankd", instance="a"}', values: 100x30}
    promql_expr_test:
      - eval_time: 3m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RankdWritesRefused"}', value: 1}
  - name: the disk fills
    interval: 1m
    input_series:
      - {series: 'up{job="rankd", instance="a"}', values: 1x30}
      - {series: 'rankd_raft_has_leader{job="rankd", instance="a"}', values: 1x30}
      - {series: 'rankd_loading{job="rankd", instance="a"}', values: 0x30}
      - {series: 'rankd_disk_free_bytes{job="rankd", instance="a"}', values: 1000 500x8 50x20}
      - {series: 'rankd_disk_min_free_bytes{job="rankd", instance="a"}', values: 100x30}
      - {series: 'rankd_snapshot_bytes{job="rankd", instance="a"}', values: 100x30}
      - {series: 'rankd_memory_used_bytes{job="rankd", instance="a"}', values: 400x30}
      - {series: 'rankd_snapshot_failing{job="rankd", instance="a"}', values: 0x9 1x20}
    promql_expr_test:
      - eval_time: 5m
        expr: *firing
        exp_samples: []
      - eval_time: 6m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RankdDiskLow"}', value: 1}
      - eval_time: 11m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RankdDiskFull"}', value: 1}
          - {labels: '{alertname="RankdDiskLow"}', value: 1}
      - eval_time: 15m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RankdDiskFull"}', value: 1}
          - {labels: '{alertname="RankdDiskLow"}', value: 1}
          - {labels: '{alertname="RankdSnapshotFailing"}', value: 1}
  - name: a volume of the size that RankdDiskLow advises is large enough
    interval: 1m
    # In MB: each volume holds a snapshot as large as the data, and the longest log before the next snapshot.
    input_series:
      - {series: 'up{job="rankd", instance="small"}', values: 1x30}
      - {series: 'rankd_raft_has_leader{job="rankd", instance="small"}', values: 1x30}
      - {series: 'rankd_loading{job="rankd", instance="small"}', values: 0x30}
      - {series: 'rankd_memory_used_bytes{job="rankd", instance="small"}', values: 10x30}
      - {series: 'rankd_snapshot_bytes{job="rankd", instance="small"}', values: 10x30}
      - {series: 'rankd_disk_min_free_bytes{job="rankd", instance="small"}', values: 128x30}
      - {series: 'rankd_disk_free_bytes{job="rankd", instance="small"}', values: 510x30} # 552 - 10 - 32
      - {series: 'rankd_memory_used_bytes{job="rankd", instance="large"}', values: 30000x30}
      - {series: 'rankd_snapshot_bytes{job="rankd", instance="large"}', values: 30000x30}
      - {series: 'rankd_disk_min_free_bytes{job="rankd", instance="large"}', values: 128x30}
      - {series: 'rankd_disk_free_bytes{job="rankd", instance="large"}', values: 70512x30} # 120512 - 30000 - 20000
    promql_expr_test:
      - eval_time: 10m
        expr: *firing
        exp_samples: []
  - name: tokens, clients and the feed reach their limits
    interval: 1m
    input_series:
      - {series: 'up{job="rankd", instance="a"}', values: 1x30}
      - {series: 'rankd_raft_has_leader{job="rankd", instance="a"}', values: 1x30}
      - {series: 'rankd_loading{job="rankd", instance="a"}', values: 0x30}
      - {series: 'rankd_tokens{job="rankd", instance="a"}', values: 85x9 100x20}
      - {series: 'rankd_tokens_limit{job="rankd", instance="a"}', values: 100x30}
      - {series: 'rankd_connected_clients{job="rankd", instance="a"}', values: 90x30}
      - {series: 'rankd_clients_limit{job="rankd", instance="a"}', values: 100x30}
      - {series: 'rankd_feed_bytes{job="rankd", instance="a"}', values: 95x30}
      - {series: 'rankd_feed_limit_bytes{job="rankd", instance="a"}', values: 100x30}
      - {series: 'rankd_feed_oldest_timestamp_seconds{job="rankd", instance="a"}', values: -60+60x30}
    promql_expr_test:
      - eval_time: 4m
        expr: *firing
        exp_samples: []
      - eval_time: 5m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RankdClientsHigh"}', value: 1}
          - {labels: '{alertname="RankdTokensHigh"}', value: 1}
      - eval_time: 15m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RankdClientsHigh"}', value: 1}
          - {labels: '{alertname="RankdFeedShort"}', value: 1}
          - {labels: '{alertname="RankdTokensFull"}', value: 1}
          - {labels: '{alertname="RankdTokensHigh"}', value: 1}
  - name: a feed that has just been turned on is not short
    interval: 1m
    input_series:
      - {series: 'up{job="rankd", instance="a"}', values: 1x30}
      - {series: 'rankd_raft_has_leader{job="rankd", instance="a"}', values: 1x30}
      - {series: 'rankd_loading{job="rankd", instance="a"}', values: 0x30}
      - {series: 'rankd_feed_bytes{job="rankd", instance="a"}', values: 10x30}
      - {series: 'rankd_feed_limit_bytes{job="rankd", instance="a"}', values: 100x30}
      - {series: 'rankd_feed_oldest_timestamp_seconds{job="rankd", instance="a"}', values: -60+60x30}
    promql_expr_test:
      - eval_time: 20m
        expr: *firing
        exp_samples: []
  - name: a disk goes bad
    interval: 1m
    input_series:
      - {series: 'up{job="rankd", instance="a"}', values: 1x30}
      - {series: 'rankd_raft_has_leader{job="rankd", instance="a"}', values: 1x30}
      - {series: 'rankd_loading{job="rankd", instance="a"}', values: 0x30}
      - {series: 'rankd_snapshots_damaged_total{job="rankd", instance="a"}', values: 0 0 1x28}
      - {series: 'rankd_log_sync_duration_seconds_bucket{job="rankd", instance="a", le="0.01"}', values: 0+90x30}
      - {series: 'rankd_log_sync_duration_seconds_bucket{job="rankd", instance="a", le="1"}', values: 0+100x30}
      - {series: 'rankd_log_sync_duration_seconds_bucket{job="rankd", instance="a", le="+Inf"}', values: 0+100x30}
      - {series: 'rankd_request_duration_seconds_bucket{job="rankd", instance="a", le="0.01"}', values: 0+90x30}
      - {series: 'rankd_request_duration_seconds_bucket{job="rankd", instance="a", le="1"}', values: 0+100x30}
      - {series: 'rankd_request_duration_seconds_bucket{job="rankd", instance="a", le="+Inf"}', values: 0+100x30}
    promql_expr_test:
      - eval_time: 1m
        expr: *firing
        exp_samples: []
      - eval_time: 2m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RankdSnapshotDamaged"}', value: 1}
      - eval_time: 11m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RankdSlowDisk"}', value: 1}
          - {labels: '{alertname="RankdSlowRequests"}', value: 1}
          - {labels: '{alertname="RankdSnapshotDamaged"}', value: 1}
  - name: the clocks are wrong
    interval: 1m
    input_series:
      - {series: 'up{job="rankd", instance="a"}', values: 1x30}
      - {series: 'rankd_raft_has_leader{job="rankd", instance="a"}', values: 1x30}
      - {series: 'rankd_loading{job="rankd", instance="a"}', values: 0x30}
      - {series: 'rankd_system_clock_ahead_seconds{job="rankd", instance="a"}', values: 0 -30x29}
      - {series: 'rankd_log_time_ahead_seconds{job="rankd", instance="a"}', values: 0 30x29}
    promql_expr_test:
      - eval_time: 5m
        expr: *firing
        exp_samples: []
      - eval_time: 6m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RankdClockWrong"}', value: 1}
          - {labels: '{alertname="RankdLogTimeAhead"}', value: 1}
  - name: a certificate runs out, and a client has an old password
    interval: 1m
    input_series:
      - {series: 'up{job="rankd", instance="a"}', values: 1x30}
      - {series: 'rankd_raft_has_leader{job="rankd", instance="a"}', values: 1x30}
      - {series: 'rankd_loading{job="rankd", instance="a"}', values: 0x30}
      - {series: 'rankd_certificate_expiry_timestamp_seconds{job="rankd", instance="a", use="node"}', values: 173400x30}
      - {series: 'rankd_acl_denials_total{job="rankd", instance="a", reason="auth"}', values: 0+60x30}
    promql_expr_test:
      - eval_time: 4m
        expr: *firing
        exp_samples: []
      - eval_time: 5m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RankdCertificateExpiring"}', value: 1}
      - eval_time: 16m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RankdAccessDenied"}', value: 1}
          - {labels: '{alertname="RankdCertificateAboutToExpire"}', value: 1}
          - {labels: '{alertname="RankdCertificateExpiring"}', value: 1}
  - name: a group is down while a restored one waits for it
    interval: 1m
    input_series:
      - {series: 'up{job="rankd-g1", instance="n1"}', values: 1x30}
      - {series: 'rankd_raft_has_leader{job="rankd-g1", instance="n1"}', values: 1x30}
      - {series: 'rankd_loading{job="rankd-g1", instance="n1"}', values: 0x30}
      - {series: 'rankd_raft_is_leader{job="rankd-g1", instance="n1"}', values: 1x30}
      - {series: 'rankd_sharding_group_up{job="rankd-g1", instance="n1", installation="i", group="g2"}', values: 1 0x29}
      - {series: 'rankd_sharding_paused{job="rankd-g1", instance="n1", installation="i", group="g1"}', values: 0 1x29}
      - {series: 'rankd_sharding_slots_unowned{job="rankd-g1", instance="n1", installation="i", group="g1"}', values: 0 100x29}
    promql_expr_test:
      - eval_time: 1m
        expr: *firing
        exp_samples: []
      - eval_time: 2m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RankdGroupDown"}', value: 1}
      - eval_time: 3m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RankdGroupDown"}', value: 1}
          - {labels: '{alertname="RankdGroupPaused"}', value: 1}
          - {labels: '{alertname="RankdSlotsUnowned"}', value: 1}
  - name: a node that is cut off blames no other group
    interval: 1m
    input_series:
      - {series: 'up{job="rankd-g1", instance="n1"}', values: 1x30}
      - {series: 'rankd_raft_has_leader{job="rankd-g1", instance="n1"}', values: 1x30}
      - {series: 'rankd_loading{job="rankd-g1", instance="n1"}', values: 0x30}
      - {series: 'rankd_raft_is_leader{job="rankd-g1", instance="n1"}', values: 1x30}
      - {series: 'rankd_sharding_group_up{job="rankd-g1", instance="n1", installation="i", group="g1"}', values: 1x30}
      - {series: 'rankd_raft_has_leader{job="rankd-g2", instance="n2"}', values: 0x30}
      - {series: 'rankd_raft_is_leader{job="rankd-g2", instance="n2"}', values: 0x30}
      - {series: 'rankd_sharding_group_up{job="rankd-g2", instance="n2", installation="i", group="g1"}', values: 0x30}
      - {series: 'rankd_sharding_slots_unowned{job="rankd-g2", instance="n2", installation="i", group="g2"}', values: 100x30}
    promql_expr_test:
      - eval_time: 10m
        expr: *firing
        exp_samples: []
  - name: a long copy raises nothing, and then its target is lost
    interval: 1m
    input_series:
      - {series: 'up{job="rankd-g1", instance="n1"}', values: 1x30}
      - {series: 'rankd_raft_has_leader{job="rankd-g1", instance="n1"}', values: 1x30}
      - {series: 'rankd_loading{job="rankd-g1", instance="n1"}', values: 0x30}
      - {series: 'rankd_raft_is_leader{job="rankd-g1", instance="n1"}', values: 1x30}
      - {series: 'rankd_sharding_move_info{job="rankd-g1", instance="n1", installation="i", group="g1", move="g1-1", step="copying"}', values: 1x9 stale}
      - {series: 'rankd_sharding_move_info{job="rankd-g1", instance="n1", installation="i", group="g1", move="g1-1", step="released"}', values: _x10 1x20}
      - {series: 'rankd_sharding_move_sent_bytes{job="rankd-g1", instance="n1", installation="i", group="g1"}', values: 0+100x9 900x20}
      - {series: 'rankd_sharding_move_info{job="rankd-g2", instance="n2", installation="i", group="g2", move="g1-1", step="staging"}', values: 1x9 stale}
    promql_expr_test:
      - eval_time: 9m
        expr: *firing
        exp_samples: []
      - eval_time: 14m
        expr: *firing
        exp_samples: []
      - eval_time: 17m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="RankdMoveStuck"}', value: 1}
