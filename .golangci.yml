version: "2"

run:
  relative-path-mode: cfg
  allow-parallel-runners: true

linters:
  default: standard
  disable:
    - govet # lint-go runs go vet itself
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - intrange
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    errorlint:
      # Reasons are *wire.Error values, which the server compares by identity.
      comparison: false
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point one way. .ci/test-import-rules shows that each rule bites.
    depguard:
      rules:
        server:
          files: ["${config-path}/*.go", "!$test"]
          deny:
            - { pkg: github.com/evenstep/evenstep/client, desc: the server knows no client }
            - { pkg: github.com/evenstep/evenstep/world, desc: &above it builds on the root package }
            - { pkg: github.com/evenstep/evenstep/battle, desc: *above }
            - { pkg: github.com/evenstep/evenstep/cluster, desc: *above }
            - { pkg: github.com/evenstep/evenstep/p2p, desc: *above }
            - { pkg: github.com/evenstep/evenstep/transport, desc: *above }
        client:
          files: ["${config-path}/client/**", "!$test"]
          deny:
            - { pkg: github.com/evenstep/evenstep$, desc: &server a client never links the server }
            - { pkg: github.com/evenstep/evenstep/world, desc: *server }
            - { pkg: github.com/evenstep/evenstep/battle, desc: *server }
            - { pkg: github.com/evenstep/evenstep/cluster, desc: *server }
            - { pkg: github.com/evenstep/evenstep/p2p, desc: *server }
        wire:
          files: ["${config-path}/wire/**", "!$test"]
          deny:
            - { pkg: github.com/evenstep/evenstep, desc: everything else imports wire }
        examples:
          files: ["${config-path}/examples/**"]
          deny:
            - { pkg: github.com/evenstep/evenstep/internal, desc: examples use only what a game can }
        cores:
          files:
            - "${config-path}/internal/frame/**"
            - "${config-path}/internal/lane/**"
            - "${config-path}/internal/latest/**"
            - "${config-path}/internal/lineup/**"
            - "${config-path}/internal/link/**"
            - "${config-path}/internal/peerplay/**"
            - "${config-path}/internal/replay/**"
            - "${config-path}/internal/replayfile/**"
            - "${config-path}/internal/seal/**"
            - "${config-path}/internal/ratelimit/**"
            - "${config-path}/internal/strain/**"
            - "${config-path}/internal/testimony/**"
            - "${config-path}/internal/view/**"
            - "${config-path}/internal/avatar/**"
            - "${config-path}/internal/motion/**"
            - "${config-path}/internal/realm/**"
            - "${config-path}/internal/varint/**"
            - "${config-path}/internal/worldpack/**"
            - "!$test"
          deny:
            - { pkg: net$, desc: &core a core is a state machine; its shell owns I/O and locks }
            - { pkg: os, desc: *core }
            - { pkg: sync, desc: *core }
        battle-cores:
          files:
            - "${config-path}/internal/lockstep/**"
            - "${config-path}/internal/player/**"
            - "${config-path}/internal/referee/**"
            - "${config-path}/internal/relay/**"
            - "${config-path}/rollback/**"
            - "!$test"
          # A list of what is allowed, since they must stay small in WebAssembly.
          list-mode: strict
          allow:
            - bytes
            - cmp
            - encoding/binary
            - errors
            - math
            - slices
            - sort
            - strconv
            - github.com/evenstep/evenstep/sim$
            - github.com/evenstep/evenstep/rollback
            - github.com/evenstep/evenstep/internal/lockstep
        transports:
          files: ["$all", "!${config-path}/transport/**", "!${config-path}/bench/**", "!$test"]
          deny:
            - { pkg: github.com/quic-go, desc: &optional only whoever imports the transport links its library }
            - { pkg: github.com/xtaci/kcp-go, desc: *optional }
        simulation:
          files: ["${config-path}/sim/**", "${config-path}/rollback/**", "!$test"]
          deny:
            - { pkg: net, desc: &pure a simulation depends on its inputs alone }
            - { pkg: time, desc: *pure }
            - { pkg: google.golang.org/protobuf, desc: it nearly triples a WebAssembly download }
  exclusions:
    presets:
      - std-error-handling

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
