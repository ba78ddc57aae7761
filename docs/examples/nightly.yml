# Holds a running server to its objectives, and to a baseline kept in the repository.
name: nightly performance
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Two runs at once would measure each other.
concurrency: nightly-performance

jobs:
  measure:
    runs-on: [self-hosted, linux]
    timeout-minutes: 90
    steps:
      # A self-hosted machine keeps its workspace. This comes first, so that a job that fails early has nothing to upload.
      - name: Remove earlier results
        id: clear
        run: rm -rf perf-results
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Install runner
        # Replace this with the address of your copy, made by `npm pack`.
        run: npm install --global https://example.com/runner-1.0.0.tgz
      - name: Measure
        env:
          SERVER_URL: ${{ vars.SERVER_URL }}
          SERVER_KEY: ${{ secrets.SERVER_KEY }}
        run: |
          status=0
          runner perf/nightly.yaml --baseline perf/baseline.json --out perf-results || status=$?
          if [ "$status" -eq 4 ]; then
            echo "::warning::The run was inconclusive: see its summary."
            status=0
          fi
          exit "$status"
      - name: Show what changed
        if: always() && steps.clear.outcome == 'success' && hashFiles('perf-results/summary.json') != ''
        run: runner compare perf/baseline.json perf-results
      - name: Keep the results
        if: always() && steps.clear.outcome == 'success'
        uses: actions/upload-artifact@v4
        with:
          name: perf-results
          path: perf-results
