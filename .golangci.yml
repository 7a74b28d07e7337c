version: "2"

run:
  timeout: 10m

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^os\.(Open|OpenFile|OpenRoot|Create|CreateTemp|ReadFile|WriteFile|ReadDir|Mkdir|MkdirAll|MkdirTemp|Remove|RemoveAll|Rename|UserHomeDir|StartProcess)$
          msg: the service reaches its disk through dataroot alone
        - pattern: ^exec\.Command(Context)?$
          msg: the service starts no process
    # Imports run one way: cmd, service, doors, domain, storage, dataroot.
    depguard:
      rules:
        libraries:
          files: ["**/config/*.go", "**/routeallow/*.go", "**/projection/*.go", "**/dataroot/*.go"]
          deny:
            - { pkg: anteroom/service, desc: the top-level libraries import nothing under service }
            - { pkg: anteroom/cmd, desc: nothing imports a command }
        service:
          files: ["**/service/internal/**", "**/service/api/*.go", "**/service/client/*.go", "!$test", "!**/service/internal/*test/*.go"]
          deny:
            - { pkg: anteroom/service$, desc: only commands import the wiring }
            - { pkg: anteroom/cmd, desc: nothing imports a command }
            - { pkg: anteroom/service/runner/sandbox, desc: the service links no sandbox back end }
        below-the-doors:
          files:
            - "**/service/internal/**"
            - "!**/service/internal/transport/httpapi/**"
            - "!**/service/internal/transport/web/**"
            - "!**/service/internal/transport/mcp/**"
            - "!**/service/internal/*test/*.go"
            - "!$test"
          deny:
            - { pkg: anteroom/service/internal/transport/httpapi, desc: the domain knows no door }
            - { pkg: anteroom/service/internal/transport/web, desc: the domain knows no door }
            - { pkg: anteroom/service/internal/transport/mcp, desc: the domain knows no door }
            - { pkg: github.com/labstack/echo, desc: only routeallow routes }
        doors:
          files: ["**/service/internal/transport/httpapi/**", "**/service/internal/transport/web/**", "**/service/internal/transport/mcp/**", "!$test"]
          deny:
            - { pkg: anteroom/dataroot, desc: a door calls the domain and never storage }
            - { pkg: anteroom/service/internal/git, desc: a door calls the domain and never storage }
            - { pkg: go.etcd.io/bbolt, desc: a door calls the domain and never storage }
            - { pkg: github.com/labstack/echo, desc: only routeallow routes }
        storage:
          files: ["**/service/internal/git/gitstore/*.go", "**/service/internal/git/gitpack/*.go", "**/service/internal/git/gitremote/*.go", "!$test"]
          list-mode: lax
          allow:
            - anteroom/service/internal/git
          deny:
            - { pkg: anteroom/service, desc: storage knows no domain }
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^(service/[^/]+\.go|service/internal/|routeallow/|projection/)
      - linters: [forbidigo]
        path: (_test\.go$|^service/internal/[a-z0-9]*test/)

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [anteroom]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
