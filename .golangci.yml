version: "2"
run:
  tests: true
linters:
  default: standard
  enable:
    - errorlint
    - misspell
    - nilerr
    - unconvert
    - unparam
    - usetesting
    - wastedassign
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
