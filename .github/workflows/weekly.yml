name: Weekly

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  sanitize:
    uses: ./.github/workflows/script.yml
    with:
      script: scripts/sanitize
  versions:
    uses: ./.github/workflows/script.yml
    with:
      script: scripts/versions
