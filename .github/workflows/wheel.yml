name: Wheel

on:
  push:
    tags: ["**"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    uses: ./.github/workflows/script.yml
    with:
      script: scripts/wheel
      artifact: wheel
