# A Prometheus rule file. Each alert has an entry in docs/runbook.md.
groups:
  - name: tenure
    rules:
      # The operator's gauges outlive the candidates; the candidates' work without an operator.
      - alert: TenureNoLeader
        expr: |
          group by (election_namespace, name) (tenure_token or tenure_election_has_leader)
          unless on (election_namespace, name) (
            tenure_token > 0
            or tenure_foreign_holder == 1
            or tenure_state{state="paused"} == 1
            or tenure_election_has_leader == 1
            or tenure_election_paused == 1
            or tenure_election_leader_expected == 0
          )
        for: 2m
        labels:
          severity: critical
          namespace: "{{ $labels.election_namespace }}"
        annotations:
          summary: "Nobody leads {{ $labels.election_namespace }}/{{ $labels.name }}, so its work is not running."
          runbook_url: docs/runbook.md#tenurenoleader

      # Counts the tokens that led within the last 2m and existed before. Two of those really overlapped, however the
      # scrapes fell, and a leader that is scraped twice is still one token.
      - alert: TenureMultipleLeaders
        expr: |
          count by (election_namespace, name) (
            count_values by (election_namespace, name) ("token",
              tenure_token == tenure_token offset 2m and last_over_time(tenure_lease_remaining_seconds[2m]) > 0
            )
          ) > 1
        for: 30s
        labels:
          severity: critical
          namespace: "{{ $labels.election_namespace }}"
        annotations:
          summary: "{{ $labels.election_namespace }}/{{ $labels.name }} has {{ $value }} leaders."
          runbook_url: docs/runbook.md#tenuremultipleleaders

      # A rollout may hand over several times, and a CronJob's work exits on every run.
      - alert: TenureFlapping
        expr: |
          max by (election_namespace, name) (tenure_recent_handovers{reason="expired"}) >= 3
          or
          max by (election_namespace, name) (
            sum without (reason) (tenure_recent_handovers{reason=~"expired|released|transferred"})
          ) >= 20
        for: 1m
        labels:
          severity: warning
          namespace: "{{ $labels.election_namespace }}"
        annotations:
          summary: "{{ $labels.election_namespace }}/{{ $labels.name }} keeps changing its leader."
          runbook_url: docs/runbook.md#tenureflapping

      # Candidates in a crash loop are seldom up for a scrape, hence the range.
      - alert: TenureWorkFailing
        expr: |
          group by (election_namespace, name) (
            max_over_time(tenure_recent_handovers{reason="work_failed"}[5m]) >= 3
            or tenure_election_trap{trap="WorkFailing"} == 1
          )
          unless on (election_namespace, name) (tenure_state{state="paused"} == 1 or tenure_election_paused == 1)
        for: 2m
        labels:
          severity: critical
          namespace: "{{ $labels.election_namespace }}"
        annotations:
          summary: "The work of {{ $labels.election_namespace }}/{{ $labels.name }} keeps exiting."
          runbook_url: docs/runbook.md#tenureworkfailing

      - alert: TenureNoStandby
        expr: |
          group by (election_namespace, name) (tenure_state{state="leading", controller_kind!="Job"} == 1)
          unless on (election_namespace, name) (
            tenure_state{state=~"standby|paused"} == 1 or tenure_election_candidates > 1
          )
        for: 15m
        labels:
          severity: warning
          namespace: "{{ $labels.election_namespace }}"
        annotations:
          summary: "Nobody could take over {{ $labels.election_namespace }}/{{ $labels.name }}."
          runbook_url: docs/runbook.md#tenurenostandby

      # `for` outlasts the range, so one bad moment never fires.
      - alert: TenureRenewalsFailing
        expr: |
          sum by (election_namespace, name) (rate(tenure_renewal_failures_total[4m]))
          / sum by (election_namespace, name) (
            rate(tenure_renewal_failures_total[4m]) + rate(tenure_renewal_duration_seconds_count[4m])
          ) > 0.05
        for: 5m
        labels:
          severity: warning
          namespace: "{{ $labels.election_namespace }}"
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of the renewals of {{ $labels.election_namespace }}/{{ $labels.name }} fail.
          runbook_url: docs/runbook.md#tenurerenewalsfailing

      # One alert for a node, not one for each election on it.
      - alert: TenureQuorumDegraded
        expr: |
          group by (node) (tenure_redis_node_up == 0 unless ignoring (node, state) tenure_state{state="unreachable"} == 1)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Redis node {{ $labels.node }} cannot be used; the other nodes still make a majority."
          runbook_url: docs/runbook.md#tenurequorumdegraded

      - alert: TenureRedisUnreachable
        expr: |
          count by (election_namespace) (tenure_state{state="unreachable"} == 1)
        for: 2m
        labels:
          severity: warning
          namespace: "{{ $labels.election_namespace }}"
        annotations:
          summary: "Candidates in {{ $labels.election_namespace }} cannot reach a majority of Redis."
          runbook_url: docs/runbook.md#tenureredisunreachable

      - alert: TenureMisconfigured
        expr: |
          group by (election_namespace, name, trap) (tenure_election_trap{trap!="WorkFailing"} == 1)
        for: 10m
        labels:
          severity: warning
          namespace: "{{ $labels.election_namespace }}"
        annotations:
          summary: "The Election {{ $labels.election_namespace }}/{{ $labels.name }} reports {{ $labels.trap }}."
          runbook_url: docs/runbook.md#tenuremisconfigured

      # Not `absent`, which would fire where there has never been an operator.
      - alert: TenureOperatorDown
        expr: |
          group (last_over_time(tenure_lease_seconds{name="tenure-operator"}[1d]))
          unless group (tenure_lease_seconds{name="tenure-operator"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No tenure operator is running, so guarded pods cannot be created.
          runbook_url: docs/runbook.md#tenureoperatordown
