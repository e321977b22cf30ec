name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: Python ${{ matrix.python }}, ${{ matrix.resolution }} dependencies, ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.13", resolution: highest }
          - { os: ubuntu-24.04-arm, python: "3.12", resolution: highest }
          - { os: ubuntu-latest, python: "3.11", resolution: lowest-direct }
          - { os: macos-latest, python: "3.12", resolution: highest }
          - { os: windows-latest, python: "3.12", resolution: highest }
    env:
      UV_PYTHON: ${{ matrix.python }}
      UV_RESOLUTION: ${{ matrix.resolution }}
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - run: sudo apt-get update && sudo apt-get install -y nginx-light stilts
        if: runner.os == 'Linux'
      - run: uv run --group test playwright install --with-deps chromium
      - run: uv run --group test scripts/check.py
        if: matrix.resolution == 'highest'
      # Old linters and type stubs disagree with new ones, so the lower bounds get the tests alone.
      - run: uv run --group test pytest --numprocesses=auto --dist=loadfile
        if: matrix.resolution == 'lowest-direct'

  installs:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - run: uv run --group test playwright install --with-deps chromium
      - run: uv run --group test scripts/try_installs.py
