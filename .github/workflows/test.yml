name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
    inputs:
      xcode:
        description: Also run selftest against the hosted Xcode 27
        type: boolean
        default: true

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
        node: [20, 24]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
      - run: npm ci
      - run: npm run lint && npm run format:check && npm run typecheck
      - run: npm test
      - run: npm run test:system

  # Optional until it has passed once. An alert can stop Xcode's server, so every step has a limit.
  xcode:
    if: inputs.xcode
    runs-on: xcode-27
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - name: Install the package
        timeout-minutes: 5
        run: |
          npm ci
          npm install --global "./$(npm pack --silent | tail -n 1)"
      - name: Enable the headless server
        timeout-minutes: 7
        run: |
          DEVELOPER_DIR=$(xcode-select -p)
          mkdir "$RUNNER_TEMP/samples" "$RUNNER_TEMP/report"
          as_root() { sudo -n env DEVELOPER_DIR="$DEVELOPER_DIR" "$@"; }
          as_root xcodebuild -runFirstLaunch
          as_root xcrun mcp-server enable --unsafe-always-allow-all-agents
          as_root xcrun mcp-server allow-folder "$RUNNER_TEMP/samples" --always
      - name: Start the service
        timeout-minutes: 5
        run: |
          xcode-mcp-bridge install
          # Some releases refuse every call until a project has been opened, which selftest does.
          curl --silent --show-error --fail-with-body --max-time 20 --retry 12 --retry-delay 5 \
            --retry-all-errors http://127.0.0.1:3811/healthz || true
      - name: Run selftest
        timeout-minutes: 15
        run: TMPDIR="$RUNNER_TEMP/samples" xcode-mcp-bridge selftest --report "$RUNNER_TEMP/report/report.json"
      - name: Gather what went wrong
        if: failure()
        timeout-minutes: 4
        continue-on-error: true
        working-directory: ${{ runner.temp }}/report
        run: |
          # macOS has no `timeout`.
          keep() { perl -e 'alarm 35; exec @ARGV' "${@:2}" > "$1" 2>&1 || true; }
          keep screenshot.txt screencapture -x screen.png
          keep processes.txt ps -axww -o pid,ppid,etime,args
          keep service.log cat "$HOME/Library/Logs/xcode-mcp-bridge/service.log"
          keep status.json xcrun mcp-server status --format json
          keep server.log xcrun mcp-server show-logs
          keep system.log log show --last 5m --predicate 'process CONTAINS "Xcode"'
          keep doctor.txt xcode-mcp-bridge doctor --report doctor.json
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: selftest
          path: ${{ runner.temp }}/report
