# Runs one of our scripts on a bare Debian 12. The other workflows only say which, and when.
name: Script

on:
  workflow_call:
    inputs:
      script:
        description: Its path in the repository
        type: string
        required: true
      artifact:
        description: The name under which to keep the folder dist, if any
        type: string
        default: ""

permissions:
  contents: read

jobs:
  run:
    name: ${{ inputs.script }}
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 240
    env:
      CCACHE_DIR: /cache/ccache
      CCACHE_MAXSIZE: 1G
      UV_CACHE_DIR: /cache/uv
    steps:
      # Without git, the checkout would be a plain folder, and the scripts need a repository.
      - name: Install what the actions need
        run: |
          apt-get -q update
          apt-get -q install -y --no-install-recommends ca-certificates git zstd
          git config --system --add safe.directory '*'
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/cache@v4
        with:
          path: /cache/ccache
          key: ccache-${{ inputs.script }}-${{ github.sha }}
          restore-keys: ccache-${{ inputs.script }}-
      - uses: actions/cache@v4
        with:
          path: /cache/uv
          key: uv-${{ hashFiles('pyproject.toml') }}
      - run: scripts/setup system
      - name: Run ${{ inputs.script }}
        env:
          SCRIPT: ${{ inputs.script }}
        run: '"./$SCRIPT"'
      - if: inputs.artifact != ''
        uses: actions/upload-artifact@v4
        with:
          name: ${{ inputs.artifact }}
          path: dist
          if-no-files-found: error
