name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tox:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", envs: "lint,compat,downstream" }
          - { python: "3.11", envs: "parity" }
          - { python: "3.11", envs: "install,lowest,nonumba" }
          - { python: "3.12", envs: "py312" }
          - { python: "3.13", envs: "py313" }
          - { python: "3.14", envs: "py314" }
    env:
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install tox
      - run: tox -e ${{ matrix.envs }}
