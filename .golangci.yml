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
        - pattern: ^config\.(Reader|Contributor|Reviewer|Admin|Tenant\.RequireSecondPerson)$
          msg: only package access compares roles
    # The layers of docs/architecture.md, by folder. Tests may import anything.
    depguard:
      rules:
        libraries:
          files: ["**/config/*.go", "**/config/*/*.go", "**/routeallow/*.go", "**/projection/*.go", "**/dataroot/*.go"]
          deny:
            - { pkg: anteroom/service, desc: the top-level libraries import nothing under service }
            - { pkg: anteroom/cmd, desc: nothing imports a command }
        service:
          files: ["**/service/internal/**", "**/service/api/*.go", "**/service/client/*.go", "!$test", "!**/service/internal/testkit/**"]
          deny:
            - { pkg: anteroom/service$, desc: only commands import the wiring }
            - { pkg: anteroom/cmd, desc: nothing imports a command }
            - { pkg: anteroom/service/runner/sandbox, desc: the service links no sandbox back end }
            - { pkg: anteroom/service/internal/testkit, desc: only tests import testkit }
            - { pkg: github.com/labstack/echo, desc: only routeallow routes }
        transport:
          files: ["**/service/internal/transport/**", "!$test"]
          list-mode: lax
          allow:
            - anteroom/service/internal/transport/
            - anteroom/service/internal/domain/
            - anteroom/service/internal/auth/
            - anteroom/service/internal/text/
          deny:
            - { pkg: anteroom/service/internal/, desc: "a transport imports only domain, auth and text" }
            - { pkg: anteroom/dataroot, desc: a transport does not reach storage }
            - { pkg: go.etcd.io/bbolt, desc: a transport does not reach storage }
        domain:
          files: ["**/service/internal/domain/**", "!$test"]
          list-mode: lax
          allow:
            - anteroom/service/internal/domain/
            - anteroom/service/internal/auth/
            - anteroom/service/internal/git/
            - anteroom/service/internal/text/
            - anteroom/service/internal/host/
          deny:
            - { pkg: anteroom/service/internal/, desc: "the domain knows no transport" }
        auth:
          files: ["**/service/internal/auth/**", "!$test"]
          list-mode: lax
          allow:
            - anteroom/service/internal/auth/
            - anteroom/service/internal/git/
          deny:
            - { pkg: anteroom/service/internal/, desc: "auth imports only git" }
        git:
          files: ["**/service/internal/git/**", "!$test"]
          list-mode: lax
          allow:
            - anteroom/service/internal/git/
            - anteroom/service/internal/host/
          deny:
            - { pkg: anteroom/service/internal/, desc: "git imports only host" }
        text:
          files: ["**/service/internal/text/**", "!$test"]
          list-mode: lax
          allow:
            - anteroom/service/internal/text/
          deny:
            - { pkg: anteroom/service/internal/, desc: "text imports no other layer" }
            - { pkg: anteroom/dataroot, desc: text does not reach storage }
            - { pkg: go.etcd.io/bbolt, desc: text does not reach storage }
        host:
          files: ["**/service/internal/host/**", "!$test"]
          list-mode: lax
          allow:
            - anteroom/service/internal/host/
          deny:
            - { pkg: anteroom/service/internal/, desc: "host imports no other layer" }
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^(service/[^/]+\.go|service/internal/|routeallow/|projection/)
      - linters: [forbidigo]
        path: ^service/internal/auth/access/
        text: compares roles
      - linters: [forbidigo]
        path: (_test\.go$|^service/internal/testkit/)

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [anteroom]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
