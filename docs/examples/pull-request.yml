# Fails a pull request whose build is slower than its base branch's.
name: performance
on: pull_request

permissions:
  contents: read

jobs:
  gate:
    # Code from a fork must not run on your own machine.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: [self-hosted, linux]
    timeout-minutes: 60
    steps:
      # A self-hosted machine keeps its workspace. This comes first, so that a job that fails early has nothing to upload.
      - name: Remove earlier results
        id: clear
        run: rm -rf perf-results
      - uses: actions/checkout@v4
        with:
          path: new
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: old
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Install runner
        # Replace this with the address of your copy, made by `npm pack`.
        run: npm install --global https://example.com/runner-1.0.0.tgz
      - name: Build both servers
        # Replace this with your own build.
        run: make -C old && make -C new
      - name: Compare them
        run: runner new/perf/gate.yaml --set old="$PWD/old" --set new="$PWD/new" --out perf-results
      - name: Keep the results
        if: always() && steps.clear.outcome == 'success'
        uses: actions/upload-artifact@v4
        with:
          name: perf-results
          path: perf-results
