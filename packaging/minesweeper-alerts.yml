# Prometheus alert rules, for the metrics of `minesweeper status --prometheus --by-unit`.
groups:
  - name: minesweeper
    rules:
      # A unit is taken to be meant for protection if it has loaded the library and not opted out,
      # or was protected for a quarter of an hour in the last day. Scopes are logins and desktop
      # programs, which come and go.
      - alert: MineSweeperUnprotected
        expr: |
          sum without (state) (minesweeper_unit_processes{state="other-malloc", unit!~".+\\.scope"}) > 0
          or (
            sum without (state) (minesweeper_unit_processes{state="not-loaded", unit!~".+\\.scope"}) > 0
            and ignoring (state)
              count_over_time((minesweeper_unit_processes{state="protected"} > 0)[1d:5m]) >= 3
            unless ignoring (state)
              minesweeper_unit_processes{state=~"protected|disabled|unreadable"} > 0
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: MineSweeper does not protect a unit that it should
          description: Run `minesweeper status PID` on one of the unit's processes to see why.

      - alert: MineSweeperWithholding
        expr: sum without (state) (minesweeper_unit_protection{state="withholding"}) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Sweeps cannot complete, so freed memory is not being reused
          description: The guarantee holds, but memory grows. compatibility.md lists the causes.

      # The lowest value of an hour ignores bursts, and two rises in a row ignore a single step.
      - alert: MineSweeperPinnedMemoryGrowing
        expr: |
          min_over_time(minesweeper_unit_pinned_bytes[1h]) > 64 * 2^20
          and min_over_time(minesweeper_unit_pinned_bytes[1h])
            > min_over_time(minesweeper_unit_pinned_bytes[1h] offset 1h) + 2^20
          and min_over_time(minesweeper_unit_pinned_bytes[1h] offset 1h)
            > min_over_time(minesweeper_unit_pinned_bytes[1h] offset 2h) + 2^20
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Dangling pointers pin more memory every hour
          description: The program keeps pointers to blocks that it has freed. See diagnostics.md.

      # The sum falls when a process exits, so increase() would misread it. The second half is for
      # a unit whose first sample already has some.
      - alert: MineSweeperBadFrees
        expr: |
          minesweeper_unit_bad_frees > min_over_time(minesweeper_unit_bad_frees[30m])
          or (
            minesweeper_unit_bad_frees > 0
            unless last_over_time(minesweeper_unit_bad_frees[1d] offset 30m)
          )
        labels:
          severity: warning
        annotations:
          summary: A program freed a block twice, or freed what was not a block
          description: That is a bug or an attack. `minesweeper status PID` shows the last reports.
