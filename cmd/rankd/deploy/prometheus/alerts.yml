# Alerts for rankd. They need one job for each cluster or group, with a name that starts with "rankd", and a scrape
# at least every 30 s. A critical alert means that clients fail now or soon will. A warning can wait for working hours.
groups:
  - name: rankd-availability
    rules:
      - alert: RankdUnavailable
        expr: count by (job) (up{job=~"rankd.*"}) unless on (job) (rankd_raft_has_leader == 1 and rankd_loading == 0)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No node of {{ $labels.job }} serves commands.
          description: >-
            Ask each node's /readyz for the cause. Start the nodes that are down, and repair the links between them, until
            a majority is up. Do not empty a data folder. Use `rankd cluster recover` only if a majority is lost for good.
            docs/cluster.md has the steps, and docs/deploying.md has those for Kubernetes.

      - alert: RankdCommandsFailing
        expr: sum by (job, instance) (rate(rankd_unavailable_replies_total{code=~"TRYAGAIN|UNKNOWN|MASTERDOWN"}[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} keeps failing commands for lack of a leader.'
          description: >-
            Run `rankd cluster status` against another node, which shows the last error of each link. Send this node's clients
            to the other nodes meanwhile.

      - alert: RankdNodeDown
        expr: up{job=~"rankd.*"} == 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: Prometheus cannot scrape {{ $labels.instance }}.
          description: >-
            Read the last line that the node printed, and start it again. If it runs, check --http-addr and the network.
            Restart no other node meanwhile.

      - alert: RankdNotScraped
        expr: absent(up{job=~"rankd.*"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Prometheus has no rankd target, so no other rankd alert can fire.
          description: Check that the scrape job exists, and that its name starts with "rankd".

      - alert: RankdMemberDown
        # Only the leader reports on members. Dropping its instance keeps an election from restarting the wait.
        expr: max by (job, node) (rankd_raft_member_up) == 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.node }} does not answer the leader of {{ $labels.job }}.'
          description: >-
            The cluster may not survive another loss. `rankd cluster status` shows the link's last error. Start the node, or
            run `rankd cluster remove` if it is gone for good.

      - alert: RankdMemberLagging
        expr: max by (job, node) (rankd_raft_member_lag_entries and rankd_raft_member_up == 1) > 1000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.node }} is {{ $value }} entries behind the leader of {{ $labels.job }}.'
          description: Reads on that node wait or fail. Check its disk, its processor and the bandwidth of its link.

      - alert: RankdFrequentElections
        # A rolling restart of five nodes can move the leadership five times.
        expr: changes(max by (job) (rankd_raft_term)[15m:30s]) > 5
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.job }} keeps electing leaders.'
          description: Look for slow syncs, a throttled processor or lost packets. If the links or disks are just slow, raise --election-timeout.

      - alert: RankdRestarting
        expr: changes(process_start_time_seconds{job=~"rankd.*"}[30m]) > 3
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} has restarted {{ $value }} times in 30 minutes.'
          description: >-
            Read the last line of the previous run. If it gives no cause, the kernel has probably ended the process for its memory:
            allow it 1.5 times maxmemory plus 256 MB.

      - alert: RankdStuckLoading
        expr: rankd_loading == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} has not begun to serve.'
          description: Its messages say whether it replays the log or waits for other nodes. A restart begins the load again.

  - name: rankd-sharding
    rules:
      - alert: RankdGroupDown
        # A node that has no leader itself may be the one that is cut off.
        expr: count by (installation, group) (rankd_sharding_group_up == 0 and on (job, instance) rankd_raft_has_leader == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: '{{ $value }} nodes cannot reach a leader of the group {{ $labels.group }}.'
          description: >-
            Their clients get CLUSTERDOWN for that group's keys. `rankd cluster status` lists its nodes. Start a majority of them,
            or repair the links to their Raft ports.

      - alert: RankdSlotsUnowned
        # A follower may be behind.
        expr: max by (installation) (rankd_sharding_slots_unowned and on (job, instance) rankd_raft_is_leader == 1) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: '{{ $value }} slots have no owner.'
          description: >-
            Commands for their keys fail. `rankd cluster status` lists the slots. If a group is down or paused, bring it back first.
            If the keys are lost, SHARDING ADOPT gives the slots to a group, empty.

      - alert: RankdGroupPaused
        expr: max by (installation, group) (rankd_sharding_paused and on (job, instance) rankd_raft_is_leader == 1) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The group {{ $labels.group }} has come back from older data, and serves no slot.
          description: It needs an answer from every other group. Start those that are down, or remove by force one that is lost for good.

      - alert: RankdMoveStuck
        # The wait starts again with each move and step. A target stages for as long as its source copies, which may be hours.
        expr: >-
          max by (installation, group, move, step) (rankd_sharding_move_info{step!="staging"})
          unless on (installation, group) changes(rankd_sharding_move_sent_bytes[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The move {{ $labels.move }} stays at the step {{ $labels.step }} in {{ $labels.group }}.
          description: >-
            `rankd cluster status` says what it waits for, which is usually the other group. Its slots are not served at the steps
            frozen, ready and released. SHARDING ABORT ends a move that has not been released.

  - name: rankd-limits
    rules:
      - alert: RankdWritesRefused
        # A follower does not count the errors that it passes on from the leader, so the limit is also checked directly.
        expr: >-
          count by (job) (rate(rankd_unavailable_replies_total{code="OOM"}[2m]) > 0
          or rankd_memory_used_bytes > (rankd_memory_limit_bytes > 0))
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.job }} refuses writes with OOM.'
          description: >-
            The leader lacks memory or disk space, and the error says which. Delete data, free disk space, or raise maxmemory
            on all nodes. If the data is below maxmemory and mem_fragmentation_bytes in INFO is large, restart the nodes in turn.

      - alert: RankdMemoryHigh
        expr: rankd_memory_used_bytes / (rankd_memory_limit_bytes > 0) > 0.85
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} uses {{ $value | humanizePercentage }} of maxmemory.'
          description: >-
            rankd evicts nothing, and refuses writes that add data at 100%. Delete old seasons, or give all nodes more memory
            and a higher maxmemory.

      - alert: RankdDiskFull
        expr: rankd_disk_free_bytes < rankd_disk_min_free_bytes
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} has only {{ $value | humanize1024 }}B of free disk space.'
          description: A leader now refuses writes that add data, and a follower stops once its disk is full. Enlarge the volume, and delete no file of the data folder.

      - alert: RankdDiskLow
        # The next snapshot is written beside the present one, while the log grows to two thirds of the data's size.
        expr: rankd_disk_free_bytes < rankd_snapshot_bytes + rankd_memory_used_bytes + 2 * rankd_disk_min_free_bytes
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} has {{ $value | humanize1024 }}B of free disk space, which its next snapshot may use up.'
          description: Enlarge the volume to four times maxmemory, plus twice min-free-disk, plus 256 MB. Without maxmemory, take the size of the data in memory.

      - alert: RankdTokensFull
        expr: max by (job) (rankd_tokens / rankd_tokens_limit) > 0.98
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The tokens of {{ $labels.job }} have reached their cap.
          description: A submit with a new token fails at the cap. Raise it with `LB.TOKENS CAP n`. A shorter window applies only to new tokens.

      - alert: RankdTokensHigh
        expr: max by (job) (rankd_tokens / rankd_tokens_limit) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The tokens of {{ $labels.job }} are at {{ $value | humanizePercentage }} of their cap.
          description: Raise the cap or shorten the window with LB.TOKENS. Allow 64 bytes of memory for each token.

      - alert: RankdFeedShort
        expr: min by (job) (time() - rankd_feed_oldest_timestamp_seconds and rankd_feed_bytes > 0.9 * rankd_feed_limit_bytes) < 600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The change feed of {{ $labels.job }} reaches back only {{ $value | humanizeDuration }}.
          description: A sink that is away for longer must scan every board again. Enlarge the feed with `LB.FEED ON MAXBYTES n`, and repeat its MATCH.

      - alert: RankdClientsHigh
        expr: rankd_connected_clients / rankd_clients_limit > 0.85
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} has {{ $value | humanizePercentage }} of maxclients.'
          description: Look in CLIENT LIST for a program that leaks connections, or raise maxclients.

  - name: rankd-storage
    rules:
      - alert: RankdSnapshotFailing
        expr: rankd_snapshot_failing == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} cannot save a snapshot.'
          description: No write is lost, but the log grows and a restart takes longer. The node prints the cause. Remove it, and send SAVE.

      - alert: RankdSnapshotDamaged
        expr: increase(rankd_snapshots_damaged_total[1h]) > 0 or rankd_snapshot_damaged == 1
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} found its stored snapshot damaged or missing.'
          description: The node saves a new one from memory. Do not restart it until rankd_snapshot_damaged is 0. Then take a backup, and check the disk.

      - alert: RankdSlowDisk
        expr: histogram_quantile(0.99, rate(rankd_log_sync_duration_seconds_bucket[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One sync in a hundred on {{ $labels.instance }} takes over {{ $value | humanizeDuration }}.
          description: Every write waits for a sync. Check the disk's load and quota. If the node leads, run `rankd cluster transfer`.

      - alert: RankdSlowRequests
        expr: histogram_quantile(0.99, rate(rankd_request_duration_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One request in a hundred on {{ $labels.instance }} takes over {{ $value | humanizeDuration }}.
          description: Run SLOWLOG GET on this node and on the leader. If no command is slow, look at the sync time and the processor.

  - name: rankd-clocks
    rules:
      - alert: RankdClockWrong
        expr: rankd_system_clock_ahead_seconds != 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} does not follow its system clock, which is off by {{ $value | humanizeDuration }}.'
          description: Repair the machine's time synchronisation. If the clock is right and the node is not in a cluster, restart it with --trust-clock.

      - alert: RankdLogTimeAhead
        expr: max by (job) (rankd_log_time_ahead_seconds) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The log time of {{ $labels.job }} is {{ $value | humanizeDuration }} ahead, so no key expires and no season ends.
          description: Correct the clocks of all nodes, and restart a node that is not in a cluster. Then send CLOCK REWIND.

  - name: rankd-access
    rules:
      - alert: RankdCertificateExpiring
        expr: rankd_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.use }} certificate of {{ $labels.instance }} expires in {{ $value | humanizeDuration }}.
          description: Replace the file, and send SIGHUP or restart the nodes in turn. rankd does not notice a new file by itself.

      - alert: RankdCertificateAboutToExpire
        expr: rankd_certificate_expiry_timestamp_seconds - time() < 2 * 86400
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.use }} certificate of {{ $labels.instance }} has under two days left.
          description: New connections fail once it has expired. Replace the file, and send SIGHUP or restart the nodes in turn.

      - alert: RankdAccessDenied
        expr: sum by (job, reason) (rate(rankd_acl_denials_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.job }} keeps denying access ({{ $labels.reason }}).'
          description: ACL LOG on each node names the user and the client. Look for a program with an old password or too few rights, or for someone who guesses passwords.
