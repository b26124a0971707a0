name: Review
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  review:
    # A fork's pull request gets no secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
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
      - name: Review
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          git diff "$BASE...HEAD" > "$RUNNER_TEMP/change.diff"
          tenon --no-approve --permission-mode dont-ask --tools read,grep,find,ls --max-turns 60 \
            -p "Review this change. List its faults, worst first, each with its file and line." \
            < "$RUNNER_TEMP/change.diff" > "$RUNNER_TEMP/review.md"
      - name: Comment
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/review.md"
