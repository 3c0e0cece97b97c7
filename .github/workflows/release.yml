# A tag such as v0.2.0 becomes a release, with an archive for each platform.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
jobs:
  draft:
    runs-on: ubuntu-22.04
    steps:
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
  build:
    needs: draft
    strategy:
      matrix:
        runner: [ubuntu-22.04, ubuntu-22.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: make package
      - run: gh release upload "$GITHUB_REF_NAME" target/proofmend-*.tar.gz
        env:
          GH_TOKEN: ${{ github.token }}
