# For `promtool test rules`. Each unit is named for its case, and has a sample a minute.
rule_files:
  - ../../packaging/minesweeper-alerts.yml

tests:
  - name: unprotected
    interval: 1m
    input_series:
      - series: 'minesweeper_unit_processes{unit="lost.service", state="protected"}'
        values: 1x60 0x60
      - series: 'minesweeper_unit_processes{unit="lost.service", state="not-loaded"}'
        values: 0x60 1x60
      - series: 'minesweeper_unit_processes{container="lost", state="protected"}'
        values: 1x60 0x60
      - series: 'minesweeper_unit_processes{container="lost", state="not-loaded"}'
        values: 0x60 1x60
      - series: 'minesweeper_unit_processes{unit="own-malloc.service", state="other-malloc"}'
        values: 1x120
      - series: 'minesweeper_unit_processes{unit="never.service", state="protected"}'
        values: 0x120
      - series: 'minesweeper_unit_processes{unit="never.service", state="not-loaded"}'
        values: 1x120
      - series: 'minesweeper_unit_processes{unit="opted-out.service", state="protected"}'
        values: 1x60 0x60
      - series: 'minesweeper_unit_processes{unit="opted-out.service", state="disabled"}'
        values: 0x60 1x60
      - series: 'minesweeper_unit_processes{unit="opted-out.service", state="not-loaded"}'
        values: 0x60 1x60
      - series: 'minesweeper_unit_processes{unit="with-helper.service", state="protected"}'
        values: 1x120
      - series: 'minesweeper_unit_processes{unit="with-helper.service", state="not-loaded"}'
        values: 1x120
      - series: 'minesweeper_unit_processes{unit="stopped.service", state="protected"}'
        values: 1x60 stale
      - series: 'minesweeper_unit_processes{unit="one-job.service", state="protected"}'
        values: 0x28 1x3 0x90
      - series: 'minesweeper_unit_processes{unit="one-job.service", state="not-loaded"}'
        values: 1x120
      - series: 'minesweeper_unit_processes{unit="session-1.scope", state="protected"}'
        values: 1x60 0x60
      - series: 'minesweeper_unit_processes{unit="session-1.scope", state="not-loaded"}'
        values: 0x60 1x60
      - series: 'minesweeper_unit_processes{unit="browser.scope", state="other-malloc"}'
        values: 1x120
    promql_expr_test:
      - expr: count by (unit, container) (ALERTS{alertname="MineSweeperUnprotected", alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - expr: count by (unit, container) (ALERTS{alertname="MineSweeperUnprotected", alertstate="firing"})
        eval_time: 65m
        exp_samples:
          - {labels: '{unit="own-malloc.service"}', value: 1}
      - expr: count by (unit, container) (ALERTS{alertname="MineSweeperUnprotected", alertstate="firing"})
        eval_time: 100m
        exp_samples:
          - {labels: '{unit="lost.service"}', value: 1}
          - {labels: '{container="lost"}', value: 1}
          - {labels: '{unit="own-malloc.service"}', value: 1}

  - name: withholding
    interval: 1m
    input_series:
      - series: 'minesweeper_unit_protection{unit="stuck.service", state="withholding"}'
        values: 0x5 1x30
      - series: 'minesweeper_unit_protection{unit="recovers.service", state="withholding"}'
        values: 0x5 1x5 0x25
      - series: 'minesweeper_unit_protection{unit="well.service", state="withholding"}'
        values: 0x35
      - series: 'minesweeper_unit_protection{unit="well.service", state="active"}'
        values: 1x35
    promql_expr_test:
      - expr: count by (unit, container) (ALERTS{alertname="MineSweeperWithholding", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - expr: count by (unit, container) (ALERTS{alertname="MineSweeperWithholding", alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{unit="stuck.service"}', value: 1}

  - name: pinned memory growing
    interval: 1m
    input_series:
      - series: 'minesweeper_unit_pinned_bytes{unit="leaks.service"}'
        values: 100000000+100000x300
      - series: 'minesweeper_unit_pinned_bytes{unit="steady.service"}'
        values: 900000000x300
      - series: 'minesweeper_unit_pinned_bytes{unit="small.service"}'
        values: 0+100000x300
      - series: 'minesweeper_unit_pinned_bytes{unit="steps.service"}'
        values: 100000000x100 900000000x200
      - series: 'minesweeper_unit_pinned_bytes{unit="bursts.service"}'
        values: 100000000x100 900000000x30 100000000x30 1900000000x30 100000000x110
    promql_expr_test:
      - expr: count by (unit, container) (ALERTS{alertname="MineSweeperPinnedMemoryGrowing", alertstate="firing"})
        eval_time: 60m
        exp_samples: []
      - expr: count by (unit, container) (ALERTS{alertname="MineSweeperPinnedMemoryGrowing", alertstate="firing"})
        eval_time: 200m
        exp_samples:
          - {labels: '{unit="leaks.service"}', value: 1}
      - expr: count by (unit, container) (ALERTS{alertname="MineSweeperPinnedMemoryGrowing", alertstate="firing"})
        eval_time: 250m
        exp_samples:
          - {labels: '{unit="leaks.service"}', value: 1}

  - name: bad frees
    interval: 1m
    input_series:
      - series: 'minesweeper_unit_bad_frees{unit="attacked.service"}'
        values: 0x60 1x60
      - series: 'minesweeper_unit_bad_frees{unit="starts-badly.service"}'
        values: _x60 1x60
      - series: 'minesweeper_unit_bad_frees{unit="worker-exits.service"}'
        values: 5x60 3x60
      - series: 'minesweeper_unit_bad_frees{unit="restarts.service"}'
        values: 5x50 _x10 0x60
      - series: 'minesweeper_unit_bad_frees{unit="clean.service"}'
        values: 0x120
    promql_expr_test:
      - expr: count by (unit, container) (ALERTS{alertname="MineSweeperBadFrees", alertstate="firing"})
        eval_time: 55m
        exp_samples: []
      - expr: count by (unit, container) (ALERTS{alertname="MineSweeperBadFrees", alertstate="firing"})
        eval_time: 65m
        exp_samples:
          - {labels: '{unit="attacked.service"}', value: 1}
          - {labels: '{unit="starts-badly.service"}', value: 1}
      - expr: count by (unit, container) (ALERTS{alertname="MineSweeperBadFrees", alertstate="firing"})
        eval_time: 110m
        exp_samples: []
