name: Verified run
on:
  workflow_dispatch:
    inputs:
      goal:
        description: What must be true afterwards
        required: true
permissions:
  contents: read
jobs:
  run:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - name: Install tenon and its sandbox
        env:
          TENON_SOURCE: ${{ vars.TENON_SOURCE }}
        run: |
          sudo apt-get update && sudo apt-get install -y bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          npm install -g --install-links "git+$TENON_SOURCE"
      - name: Run
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GOAL: ${{ inputs.goal }}
        run: |
          tenon run start --goal="$GOAL" --verify "test=npm test" --sandbox --max-turns 300 --timeout 50m \
            --set "orchestrator.setUp=npm ci" --set 'orchestrator.hosts=["npm"]' \
            --follow --json > "$RUNNER_TEMP/result.json"
      - name: Export the evidence
        if: ${{ !cancelled() }}
        run: |
          id=$(node -p 'require(process.env.RUNNER_TEMP + "/result.json").runId')
          tenon run evidence "$id" --out "$RUNNER_TEMP/evidence"
          tenon run verify "$RUNNER_TEMP/evidence" >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: evidence
          path: ${{ runner.temp }}/evidence
