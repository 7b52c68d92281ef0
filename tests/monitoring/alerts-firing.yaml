# For `promtool test rules`: each alert fires, and not before its time. Samples are 30 s apart.
rule_files: [../../charts/tenure/files/alerts.yaml]
evaluation_interval: 30s

tests:
  - name: the candidates know of no leader, and there is no operator
    interval: 30s
    input_series:
      - series: tenure_token{election_namespace="shop", name="billing", instance="a"}
        values: 100x9 0x20
      - series: tenure_token{election_namespace="shop", name="billing", instance="b"}
        values: 100x9 0x20
      - series: tenure_state{election_namespace="shop", name="billing", instance="a", state="paused"}
        values: 0x30
      - series: tenure_foreign_holder{election_namespace="shop", name="billing", instance="a"}
        values: 0x30
      - series: tenure_token{election_namespace="shop", name="mail", instance="c"}
        values: 300x30
    alert_rule_test:
      - {alertname: TenureNoLeader, eval_time: 6m30s, exp_alerts: []}
      - alertname: TenureNoLeader
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, election_namespace: shop, namespace: shop, name: billing}
            exp_annotations:
              summary: Nobody leads shop/billing, so its work is not running.
              runbook_url: docs/runbook.md#tenurenoleader

  - name: every candidate is gone
    interval: 30s
    input_series:
      - series: tenure_token{election_namespace="shop", name="billing", instance="a"}
        values: 100x9 stale
      - series: tenure_election_has_leader{election_namespace="shop", name="billing"}
        values: 1x9 0x20
      - series: tenure_election_paused{election_namespace="shop", name="billing"}
        values: 0x30
      - series: tenure_election_leader_expected{election_namespace="shop", name="billing"}
        values: 1x30
    alert_rule_test:
      - {alertname: TenureNoLeader, eval_time: 6m30s, exp_alerts: []}
      - alertname: TenureNoLeader
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, election_namespace: shop, namespace: shop, name: billing}
            exp_annotations:
              summary: Nobody leads shop/billing, so its work is not running.
              runbook_url: docs/runbook.md#tenurenoleader

  - name: two candidates lead, each on a Redis of its own
    interval: 30s
    input_series:
      - series: tenure_token{election_namespace="shop", name="billing", instance="a"}
        values: 1799000000000001x30
      - series: tenure_lease_remaining_seconds{election_namespace="shop", name="billing", instance="a"}
        values: 4x30
      - series: tenure_token{election_namespace="shop", name="billing", instance="b"}
        values: 0x9 1799000000000002x20
      - series: tenure_lease_remaining_seconds{election_namespace="shop", name="billing", instance="b"}
        values: 0x9 4x20
    alert_rule_test:
      - {alertname: TenureMultipleLeaders, eval_time: 7m, exp_alerts: []}
      - alertname: TenureMultipleLeaders
        eval_time: 7m30s
        exp_alerts:
          - exp_labels: {severity: critical, election_namespace: shop, namespace: shop, name: billing}
            exp_annotations:
              summary: shop/billing has 2 leaders.
              runbook_url: docs/runbook.md#tenuremultipleleaders

  - name: three leases expire
    interval: 30s
    input_series:
      - series: tenure_recent_handovers{election_namespace="shop", name="billing", instance="a", reason="expired"}
        values: 2x9 3x20
      - series: tenure_recent_handovers{election_namespace="shop", name="billing", instance="b", reason="expired"}
        values: 2x9 3x20
    alert_rule_test:
      - {alertname: TenureFlapping, eval_time: 5m30s, exp_alerts: []}
      - alertname: TenureFlapping
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, election_namespace: shop, namespace: shop, name: billing}
            exp_annotations:
              summary: shop/billing keeps changing its leader.
              runbook_url: docs/runbook.md#tenureflapping

  - name: twenty leaders leave or are moved
    interval: 30s
    input_series:
      - series: tenure_recent_handovers{election_namespace="shop", name="billing", instance="a", reason="released"}
        values: 10x30
      - series: tenure_recent_handovers{election_namespace="shop", name="billing", instance="a", reason="transferred"}
        values: 9x9 10x20
    alert_rule_test:
      - {alertname: TenureFlapping, eval_time: 5m30s, exp_alerts: []}
      - alertname: TenureFlapping
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, election_namespace: shop, namespace: shop, name: billing}
            exp_annotations:
              summary: shop/billing keeps changing its leader.
              runbook_url: docs/runbook.md#tenureflapping

  - name: the work fails, and a candidate is up for one scrape
    interval: 30s
    input_series:
      - series: tenure_recent_handovers{election_namespace="shop", name="billing", instance="a", reason="work_failed"}
        values: _x10 3 stale
    alert_rule_test:
      - {alertname: TenureWorkFailing, eval_time: 6m30s, exp_alerts: []}
      - alertname: TenureWorkFailing
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, election_namespace: shop, namespace: shop, name: billing}
            exp_annotations:
              summary: The work of shop/billing keeps exiting.
              runbook_url: docs/runbook.md#tenureworkfailing

  - name: the work fails, and only the operator is there to tell
    interval: 30s
    input_series:
      - series: tenure_election_trap{election_namespace="shop", name="billing", trap="WorkFailing"}
        values: 0x9 1x20
      - series: tenure_election_paused{election_namespace="shop", name="billing"}
        values: 0x30
    alert_rule_test:
      - {alertname: TenureWorkFailing, eval_time: 6m30s, exp_alerts: []}
      - alertname: TenureWorkFailing
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, election_namespace: shop, namespace: shop, name: billing}
            exp_annotations:
              summary: The work of shop/billing keeps exiting.
              runbook_url: docs/runbook.md#tenureworkfailing

  - name: the only other candidate cannot compete
    interval: 30s
    input_series:
      - series: tenure_state{election_namespace="shop", name="billing", instance="a", state="leading", controller_kind="ReplicaSet"}
        values: 1x50
      - series: tenure_state{election_namespace="shop", name="billing", instance="b", state="standby"}
        values: 1x9 0x40
      - series: tenure_election_candidates{election_namespace="shop", name="billing"}
        values: 2x9 1x40
    alert_rule_test:
      - {alertname: TenureNoStandby, eval_time: 19m30s, exp_alerts: []}
      - alertname: TenureNoStandby
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, election_namespace: shop, namespace: shop, name: billing}
            exp_annotations:
              summary: Nobody could take over shop/billing.
              runbook_url: docs/runbook.md#tenurenostandby

  - name: one renewal in ten fails
    interval: 30s
    input_series:
      - series: tenure_renewal_failures_total{election_namespace="shop", name="billing", instance="a"}
        values: 0+3x30
      - series: tenure_renewal_duration_seconds_count{election_namespace="shop", name="billing", instance="a"}
        values: 0+27x30
    alert_rule_test:
      - {alertname: TenureRenewalsFailing, eval_time: 5m, exp_alerts: []}
      - alertname: TenureRenewalsFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, election_namespace: shop, namespace: shop, name: billing}
            exp_annotations:
              summary: 10% of the renewals of shop/billing fail.
              runbook_url: docs/runbook.md#tenurerenewalsfailing

  - name: one Redis node is down, for two elections
    interval: 30s
    input_series:
      - series: tenure_redis_node_up{election_namespace="shop", name="billing", instance="a", node="r0:6379"}
        values: 1x9 0x20
      - series: tenure_redis_node_up{election_namespace="shop", name="mail", instance="b", node="r0:6379"}
        values: 1x9 0x20
      - series: tenure_redis_node_up{election_namespace="shop", name="billing", instance="a", node="r1:6379"}
        values: 1x30
      - series: tenure_state{election_namespace="shop", name="billing", instance="a", state="unreachable"}
        values: 0x30
    alert_rule_test:
      - {alertname: TenureQuorumDegraded, eval_time: 9m30s, exp_alerts: []}
      - alertname: TenureQuorumDegraded
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, node: "r0:6379"}
            exp_annotations:
              summary: Redis node r0:6379 cannot be used; the other nodes still make a majority.
              runbook_url: docs/runbook.md#tenurequorumdegraded

  - name: a candidate has no majority, which is not a degraded quorum
    interval: 30s
    input_series:
      - series: tenure_state{election_namespace="shop", name="billing", instance="a", state="unreachable"}
        values: 0x9 1x20
      - series: tenure_redis_node_up{election_namespace="shop", name="billing", instance="a", node="r0:6379"}
        values: 1x9 0x20
    alert_rule_test:
      - {alertname: TenureRedisUnreachable, eval_time: 6m30s, exp_alerts: []}
      - alertname: TenureRedisUnreachable
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, election_namespace: shop, namespace: shop}
            exp_annotations:
              summary: Candidates in shop cannot reach a majority of Redis.
              runbook_url: docs/runbook.md#tenureredisunreachable
      - {alertname: TenureQuorumDegraded, eval_time: 15m, exp_alerts: []}

  - name: a Service selects standbys
    interval: 30s
    input_series:
      - series: tenure_election_trap{election_namespace="shop", name="billing", trap="ServiceSelectsStandbys"}
        values: 0x9 1x30
      - series: tenure_election_trap{election_namespace="shop", name="billing", trap="WorkFailing"}
        values: 1x40
    alert_rule_test:
      - {alertname: TenureMisconfigured, eval_time: 14m30s, exp_alerts: []}
      - alertname: TenureMisconfigured
        eval_time: 15m
        exp_alerts:
          - exp_labels:
              {severity: warning, election_namespace: shop, namespace: shop, name: billing, trap: ServiceSelectsStandbys}
            exp_annotations:
              summary: The Election shop/billing reports ServiceSelectsStandbys.
              runbook_url: docs/runbook.md#tenuremisconfigured

  - name: every operator pod is gone
    interval: 30s
    input_series:
      - series: tenure_lease_seconds{election_namespace="shop", name="tenure-operator", instance="a"}
        values: 5x9 stale
    alert_rule_test:
      - {alertname: TenureOperatorDown, eval_time: 9m30s, exp_alerts: []}
      - alertname: TenureOperatorDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No tenure operator is running, so guarded pods cannot be created.
              runbook_url: docs/runbook.md#tenureoperatordown
