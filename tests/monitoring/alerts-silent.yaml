# For `promtool test rules`: what must wake nobody. Samples are 30 s apart, and `1x4` is five of them.
rule_files: [../../charts/tenure/files/alerts.yaml]
evaluation_interval: 30s

tests:
  - name: a handover whose scrapes show two leaders for one sample
    interval: 30s
    input_series:
      - series: tenure_token{election_namespace="shop", name="billing", instance="a"}
        values: 100x10 200x50
      - series: tenure_lease_remaining_seconds{election_namespace="shop", name="billing", instance="a"}
        values: 4x10 0x50
      - series: tenure_state{election_namespace="shop", name="billing", instance="a", state="leading"}
        values: 1x10 0x50
      - series: tenure_state{election_namespace="shop", name="billing", instance="a", state="standby"}
        values: 0x10 1x50
      - series: tenure_token{election_namespace="shop", name="billing", instance="b"}
        values: 100x9 200x51
      - series: tenure_lease_remaining_seconds{election_namespace="shop", name="billing", instance="b"}
        values: 0x9 4x51
      - series: tenure_state{election_namespace="shop", name="billing", instance="b", state="leading"}
        values: 0x9 1x51
      - series: tenure_state{election_namespace="shop", name="billing", instance="b", state="standby"}
        values: 1x9 0x51
      - series: tenure_recent_handovers{election_namespace="shop", name="billing", instance="a", reason="transferred"}
        values: 0x10 1x30 0x20
    promql_expr_test: &nothing_ever_fires
      - expr: count_over_time(ALERTS{alertstate="firing"}[1h])
        eval_time: 30m
        exp_samples: []

  - name: a handover whose scrapes show no leader for one sample
    interval: 30s
    input_series:
      - series: tenure_token{election_namespace="shop", name="billing", instance="a"}
        values: 100x9 0 200x50
      - series: tenure_lease_remaining_seconds{election_namespace="shop", name="billing", instance="a"}
        values: 4x9 0x51
      - series: tenure_token{election_namespace="shop", name="billing", instance="b"}
        values: 100x9 0 200x50
      - series: tenure_lease_remaining_seconds{election_namespace="shop", name="billing", instance="b"}
        values: 0x10 4x50
      - series: tenure_election_has_leader{election_namespace="shop", name="billing"}
        values: 1x9 0 1x50
    promql_expr_test: *nothing_ever_fires

  - name: the old leader's series end without a staleness marker, as when Prometheus restarts
    interval: 30s
    input_series:
      - series: tenure_token{election_namespace="shop", name="billing", instance="a"}
        values: 100x10
      - series: tenure_lease_remaining_seconds{election_namespace="shop", name="billing", instance="a"}
        values: 4x10
      - series: tenure_token{election_namespace="shop", name="billing", instance="b"}
        values: 100x10 200x50
      - series: tenure_lease_remaining_seconds{election_namespace="shop", name="billing", instance="b"}
        values: 0x10 4x50
    promql_expr_test: *nothing_ever_fires

  - name: a rollout that hands over at every scrape, and always shows two leaders
    interval: 30s
    input_series:
      - series: tenure_token{election_namespace="shop", name="billing", instance="a"}
        values: 100+200x9 2000x50
      - series: tenure_lease_remaining_seconds{election_namespace="shop", name="billing", instance="a"}
        values: 4x9 0x50
      - series: tenure_token{election_namespace="shop", name="billing", instance="b"}
        values: 200+200x9 2000x50
      - series: tenure_lease_remaining_seconds{election_namespace="shop", name="billing", instance="b"}
        values: 4x60
      - series: tenure_recent_handovers{election_namespace="shop", name="billing", instance="a", reason="released"}
        values: 0+1x19 19x10 0x30
    promql_expr_test: *nothing_ever_fires

  - name: one leader that is scraped by two jobs
    interval: 30s
    input_series:
      - series: tenure_token{election_namespace="shop", name="billing", instance="a", job="one"}
        values: 100x60
      - series: tenure_lease_remaining_seconds{election_namespace="shop", name="billing", instance="a", job="one"}
        values: 4x60
      - series: tenure_token{election_namespace="shop", name="billing", instance="a", job="two"}
        values: 100x60
      - series: tenure_lease_remaining_seconds{election_namespace="shop", name="billing", instance="a", job="two"}
        values: 4x60
    promql_expr_test: *nothing_ever_fires

  - name: two elections with a leader each
    interval: 30s
    input_series:
      - series: tenure_token{election_namespace="shop", name="billing", instance="a"}
        values: 100x60
      - series: tenure_lease_remaining_seconds{election_namespace="shop", name="billing", instance="a"}
        values: 4x60
      - series: tenure_token{election_namespace="shop", name="mail", instance="b"}
        values: 200x60
      - series: tenure_lease_remaining_seconds{election_namespace="shop", name="mail", instance="b"}
        values: 4x60
    promql_expr_test: *nothing_ever_fires

  - name: a leader that is not scraped, and a standby that knows of it
    interval: 30s
    input_series:
      - series: tenure_token{election_namespace="shop", name="billing", instance="b"}
        values: 100x60
      - series: tenure_lease_remaining_seconds{election_namespace="shop", name="billing", instance="b"}
        values: 0x60
      - series: tenure_state{election_namespace="shop", name="billing", instance="b", state="standby"}
        values: 1x60
    promql_expr_test: *nothing_ever_fires

  - name: a pause, as the candidates tell it
    interval: 30s
    input_series:
      - series: tenure_token{election_namespace="shop", name="billing", instance="a"}
        values: 100x4 0x55
      - series: tenure_lease_remaining_seconds{election_namespace="shop", name="billing", instance="a"}
        values: 4x4 0x55
      - series: tenure_state{election_namespace="shop", name="billing", instance="a", state="leading"}
        values: 1x4 0x55
      - series: tenure_state{election_namespace="shop", name="billing", instance="a", state="paused"}
        values: 0x4 1x55
      - series: tenure_recent_handovers{election_namespace="shop", name="billing", instance="a", reason="paused"}
        values: 0x4 1x30 0x25
      - series: tenure_renewal_failures_total{election_namespace="shop", name="billing", instance="a"}
        values: 0x60
      - series: tenure_renewal_duration_seconds_count{election_namespace="shop", name="billing", instance="a"}
        values: 0+30x4 120x55
    promql_expr_test: *nothing_ever_fires

  - name: a pause, as the operator tells it, of work that was failing
    interval: 30s
    input_series:
      - series: tenure_election_has_leader{election_namespace="shop", name="billing"}
        values: 0x60
      - series: tenure_election_paused{election_namespace="shop", name="billing"}
        values: 1x60
      - series: tenure_election_leader_expected{election_namespace="shop", name="billing"}
        values: 1x60
      - series: tenure_election_trap{election_namespace="shop", name="billing", trap="WorkFailing"}
        values: 1x60
    promql_expr_test: *nothing_ever_fires

  - name: a pause that the leader is slow to obey
    interval: 30s
    input_series:
      - series: tenure_state{election_namespace="shop", name="billing", instance="a", state="leading"}
        values: 1x60
      - series: tenure_state{election_namespace="shop", name="billing", instance="b", state="standby"}
        values: 0x60
      - series: tenure_state{election_namespace="shop", name="billing", instance="b", state="paused"}
        values: 1x60
    promql_expr_test: *nothing_ever_fires

  - name: a workload scaled to zero, a finished Job, or a CronJob between runs
    interval: 30s
    input_series:
      - series: tenure_election_has_leader{election_namespace="shop", name="billing"}
        values: 1x4 0x55
      - series: tenure_election_paused{election_namespace="shop", name="billing"}
        values: 0x60
      - series: tenure_election_leader_expected{election_namespace="shop", name="billing"}
        values: 1x4 0x55
    promql_expr_test: *nothing_ever_fires

  - name: a CronJob whose work exits 0 again and again
    interval: 30s
    input_series:
      - series: tenure_recent_handovers{election_namespace="shop", name="billing", instance="a", reason="work_exited"}
        values: 30x60
    promql_expr_test: *nothing_ever_fires

  - name: a client other than tenure holds the lock key
    interval: 30s
    input_series:
      - series: tenure_token{election_namespace="shop", name="billing", instance="a"}
        values: 0x60
      - series: tenure_foreign_holder{election_namespace="shop", name="billing", instance="a"}
        values: 1x60
    promql_expr_test: *nothing_ever_fires

  - name: two crashes of leaders and two of the work, each seen by two candidates
    interval: 30s
    input_series:
      - series: tenure_recent_handovers{election_namespace="shop", name="billing", instance="a", reason="expired"}
        values: 2x60
      - series: tenure_recent_handovers{election_namespace="shop", name="billing", instance="a", reason="work_failed"}
        values: 2x60
      - series: tenure_recent_handovers{election_namespace="shop", name="billing", instance="b", reason="expired"}
        values: 2x60
      - series: tenure_recent_handovers{election_namespace="shop", name="billing", instance="b", reason="work_failed"}
        values: 2x60
    promql_expr_test: *nothing_ever_fires

  - name: a standby is gone for ten minutes
    interval: 30s
    input_series:
      - series: tenure_state{election_namespace="shop", name="billing", instance="a", state="leading"}
        values: 1x60
      - series: tenure_state{election_namespace="shop", name="billing", instance="b", state="standby"}
        values: 1x4 stale _x19 1x35
    promql_expr_test: *nothing_ever_fires

  - name: a standby that only the operator knows of
    interval: 30s
    input_series:
      - series: tenure_state{election_namespace="shop", name="billing", instance="a", state="leading"}
        values: 1x60
      - series: tenure_election_candidates{election_namespace="shop", name="billing"}
        values: 2x60
    promql_expr_test: *nothing_ever_fires

  - name: a Job without a standby
    interval: 30s
    input_series:
      - series: tenure_state{election_namespace="shop", name="billing", instance="a", state="leading", controller_kind="Job"}
        values: 1x60
    promql_expr_test: *nothing_ever_fires

  - name: one burst of failed renewals
    interval: 30s
    input_series:
      - series: tenure_renewal_failures_total{election_namespace="shop", name="billing", instance="a"}
        values: 0x10 20x50
      - series: tenure_renewal_duration_seconds_count{election_namespace="shop", name="billing", instance="a"}
        values: 0+30x60
    promql_expr_test: *nothing_ever_fires

  - name: one renewal in thirty-one fails
    interval: 30s
    input_series:
      - series: tenure_renewal_failures_total{election_namespace="shop", name="billing", instance="a"}
        values: 0+1x60
      - series: tenure_renewal_duration_seconds_count{election_namespace="shop", name="billing", instance="a"}
        values: 0+30x60
    promql_expr_test: *nothing_ever_fires

  - name: a Redis node is away for three minutes
    interval: 30s
    input_series:
      - series: tenure_redis_node_up{election_namespace="shop", name="billing", instance="a", node="r0:6379"}
        values: 1x4 0x5 1x50
      - series: tenure_state{election_namespace="shop", name="billing", instance="a", state="unreachable"}
        values: 0x60
    promql_expr_test: *nothing_ever_fires

  - name: all of Redis is away for one minute
    interval: 30s
    input_series:
      - series: tenure_redis_node_up{election_namespace="shop", name="billing", instance="a", node="r0:6379"}
        values: 1x4 0x1 1x55
      - series: tenure_state{election_namespace="shop", name="billing", instance="a", state="unreachable"}
        values: 0x4 1x1 0x55
      - series: tenure_token{election_namespace="shop", name="billing", instance="a"}
        values: 100x4 0x1 200x55
    promql_expr_test: *nothing_ever_fires

  - name: unguarded pods for the five minutes of a rollout
    interval: 30s
    input_series:
      - series: tenure_election_trap{election_namespace="shop", name="billing", trap="UnguardedPods"}
        values: 0x4 1x9 0x45
    promql_expr_test: *nothing_ever_fires

  - name: the operator's pod is replaced
    interval: 30s
    input_series:
      - series: tenure_lease_seconds{election_namespace="shop", name="tenure-operator", instance="a"}
        values: 5x10 stale
      - series: tenure_lease_seconds{election_namespace="shop", name="tenure-operator", instance="b"}
        values: _x13 5x47
    promql_expr_test: *nothing_ever_fires
